import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { passes } from '../support/messages.ts';
import { plainRun } from '../support/runs.ts';

const usingRun = (input) => plainRun((on) => on.onToolUse('clerk', 'work', input));
const recorded = async (input) => (await usingRun(input)).toolCalls[0].input;

/** The error as the trace holds it. `run.error` is the original. */
async function savedError(thrown) {
  const result = await run(() => Promise.reject(thrown), 'Go', { throwOnError: false });
  return JSON.parse(JSON.stringify(result)).error;
}

class Account {
  id = 7;
  toJSON() {
    return 'hidden';
  }
}

test.each([
  ['a function without a name', [() => {}], ['[Function anonymous]']],
  ['a symbol', Symbol('id'), 'Symbol(id)'],
  ['an ArrayBuffer', new Uint8Array([1, 2]).buffer, new Uint8Array([1, 2])],
  ['a Buffer', Buffer.from([1, 2]), new Uint8Array([1, 2])],
  ['another typed array', new Float32Array([0.5]), [0.5]],
  ['an instance with fields, whatever its toJSON says', new Account(), { id: 7 }],
  [
    'an instance whose toJSON gives itself',
    new (class {
      toJSON() {
        return this;
      }
    })(),
    {},
  ],
  [
    'an instance whose toJSON is no method',
    new (class {
      get toJSON() {
        return 1;
      }
    })(),
    {},
  ],
])('%s is recorded as data', async (_name, value, copy) => {
  expect(await recorded(value)).toStrictEqual(copy);
});

test('a value is recorded as it was at the time', async () => {
  const input = { at: new Date(5), bytes: new Uint8Array([1]), buffer: new ArrayBuffer(1), list: [1] };
  const result = await usingRun(input);
  input.at.setTime(6);
  input.bytes[0] = 2;
  new Uint8Array(input.buffer)[0] = 2;
  input.list.push(2);
  expect(result.toolCalls[0].input).toEqual({
    at: new Date(5),
    bytes: new Uint8Array([1]),
    buffer: new Uint8Array([0]),
    list: [1],
  });
});

test('a value may be nested 256 levels deep', async () => {
  const nested = (levels) => (levels === 0 ? [] : [nested(levels - 1)]);
  expect([await recorded(nested(256)), await recorded(nested(257))].map((list) => list.flat(Infinity))).toEqual([
    [],
    ['[Nested deeper than 256 levels]'],
  ]);
});

test('a key named __proto__ stays an ordinary key', async () => {
  const json = '{"__proto__": 1}';
  expect(Object.getOwnPropertyDescriptors(await recorded(JSON.parse(json)))).toEqual(
    Object.getOwnPropertyDescriptors(JSON.parse(json)),
  );
  expect(Object.getOwnPropertyDescriptor(await recorded(JSON.parse(json)), '__proto__')).toEqual({
    value: 1,
    enumerable: true,
    writable: true,
    configurable: true,
  });
});

test("an error's name, message and stack are never fields of it", async () => {
  const error = Object.create(Error.prototype);
  Object.assign(error, { name: 'Custom', message: 'Bad', stack: 'at /srv/app.js', cause: undefined, code: 7 });
  expect((await usingRun(error)).outline()).toContain('work(Custom("Bad") { code: 7 })');
});

test('a DOMException is an error', async () => {
  const result = await usingRun(new DOMException('Late', 'TimeoutError'));
  passes(result, (it) => it.toHaveUsedTool('work', { input: { name: 'TimeoutError', message: 'Late' } }));
});

test('a failure keeps its simple fields, and none that could hold a request', async () => {
  const fields = { code: 'E7', statusCode: 500, isRetryable: false };
  const thrown = Object.assign(new TypeError('Bad'), fields, { name: 'ApiError', request: { key: 'secret' } });
  expect(await savedError(thrown)).toEqual({ $: 'error', name: 'ApiError', message: 'Bad', fields });
});

test('a failure keeps four causes', async () => {
  const thrown = [5, 4, 3, 2, 1, 0].reduce((cause, n) => new Error(`${n}`, { cause }), undefined);
  const messages = [];
  for (let error = await savedError(thrown); error; error = error.fields.cause) messages.push(error.message);
  expect(messages).toEqual(['0', '1', '2', '3', '4']);
});

test.each([
  ['Bad', 'Bad'],
  [{ message: 'Bad' }, 'Bad'],
  [{ message: 7 }, '{ message: 7 }'],
  [null, 'null'],
])('a throw of %j is an error that says %s', async (thrown, message) => {
  expect(await savedError(thrown)).toEqual({ $: 'error', name: 'Error', message, fields: {} });
});
