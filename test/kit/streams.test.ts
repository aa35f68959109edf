// A function may return a stream or a route's `Response`, which the run drains.
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';

async function* streamOf(chunks) {
  yield* chunks;
}
const drained = (chunks) => run(() => streamOf(chunks), 'Go', { throwOnError: false });
const routed = (body, type) => run(() => new Response(body, { headers: { 'content-type': type } }), 'Go');
const delta = (text) => ({ type: 'text-delta', text });
const [START, FINISH] = [{ type: 'start-step' }, { type: 'finish-step' }];

test.each([
  ['strings', ['Hel', '', 'lo'], 'Hello'],
  ['bytes that split a character', [Uint8Array.of(0xc3), Uint8Array.of(0xa9)], 'é'],
  [
    'SDK parts and UI chunks',
    [null, delta('Hel'), { type: 'text-delta' }, { type: 'text-delta', delta: 'lo' }],
    'Hello',
  ],
  ['steps', [START, delta('First'), FINISH, START, delta('Hel'), delta('lo'), FINISH, { type: 'finish' }], 'Hello'],
  ['steps that only end', [delta('First'), FINISH, delta('Hel'), delta('lo')], 'Hello'],
  ['a last step without text', [delta('First'), START, { type: 'reasoning-delta', text: 'Hm' }], ''],
  ['a step that only starts', [{ type: 'start' }, START], ''],
  ['a step that only ends', [{ type: 'start' }, FINISH], ''],
  ['nothing', [], ''],
])("the text of a stream is its last step's, and it has no output: %s", async (_name, chunks, text) => {
  const result = await drained(chunks);
  expect([result.status, result.text, result.output]).toEqual(['completed', text, undefined]);
});

test('a stream of other values gives them as the output', async () => {
  expect(await drained([{ n: 1 }, 2])).toMatchObject({ text: '', output: [{ n: 1 }, 2] });
});

test("a stream's first error fails the run", async () => {
  const errors = ['First', 'Second'].map((message) => ({ type: 'error', error: new Error(message) }));
  expect(await drained([delta('Hi'), ...errors])).toMatchObject({ status: 'failed', error: { message: 'First' } });
  expect((await drained([{ type: 'error', errorText: ' Masked \n' }])).error.message).toMatch(/^Masked(\nIf .*)?$/s);
});

test("a UI chunk's masked error gives way to the agent's own", async () => {
  async function* team() {
    await aiSdk.ask(aiSdk.build({ name: 'clerk' }), 'Go').catch(() => {});
    yield { type: 'error', errorText: 'An error occurred.' };
  }
  const result = await run(() => team(), 'Go', { script: { clerk: [{ error: 'Overloaded' }] }, throwOnError: false });
  expect(result.error.message).toBe('Overloaded');
});

test("a route's body is read by its content type", async () => {
  expect(await routed('{"n":1}', 'application/json')).toHaveProperty('output', { n: 1 });
  expect((await routed('{"n":1}', 'text/plain')).text).toBe('{"n":1}');
  expect((await run(() => new Response(Buffer.from('Hi')), 'Go')).text).toBe('Hi');
});

test.each([
  ['with blank lines', 'data: %a\n\ndata: "ping"\n\ndata: %b\n\ndata: [DONE]\n\n'],
  ['without them', 'data: %a\ndata: %b'],
  ['with an event over several lines', 'data: %a\n\ndata: {"type":"text-delta",\ndata: "text":"lo"}\n\n'],
])("a route's event stream gives its text: %s", async (_name, form) => {
  const body = form.replace('%a', JSON.stringify(delta('Hel'))).replace('%b', JSON.stringify(delta('lo')));
  expect((await routed(body, 'text/event-stream')).text).toBe('Hello');
});

test('a stream that never ends or yields to a timer still times out', async () => {
  async function* endless() {
    for (const until = Date.now() + 500; Date.now() < until; ) yield { type: 'ping' };
  }
  expect((await run(() => endless(), 'Go', { timeout: 2, throwOnError: false })).status).toBe('timeout');
});
