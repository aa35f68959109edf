// What a cassette stores of a request or a tool's call, given `redact`.
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { asUser, fieldsOf, MASK, record, sending, storedFields } from './support.ts';

const base64 = (text) => Buffer.from(text).toString('base64');

describe('a value that a rule has found', () => {
  const repeated = async (pin, said) => (await storedFields({ said, json: { pin } }, { redact: ['pin'] })).said;

  test('is masked where a text before it repeats it, whatever its type and depth', async () => {
    expect(await repeated({ a: ['otter', 4711] }, 'otter 4711')).toBe(`${MASK} ${MASK}`);
  });

  test('is not masked within a longer word or number, if it has under 8 characters', async () => {
    const said = ['otters', 'spotter', '47110', '04711', 'otter1', 'x4711', 'xseahorsex', 'xdolphinx'];
    expect(await repeated(['otter', '4711', 'seahorse', 'dolphin'], said)).toEqual([
      ...said.slice(0, 4),
      ...[`${MASK}1`, `x${MASK}`, `x${MASK}x`, 'xdolphinx'],
    ]);
  });

  test('is masked as a number, but not within a fraction that is a setting', async () => {
    const said = { seed: 4711, other: 4712, temperature: 0.4711, json: { amount: 0.4711 }, text: '[4711, 4712]' };
    expect(await repeated('4711', said)).toEqual({
      ...said,
      seed: MASK,
      json: { amount: MASK },
      text: `["${MASK}", 4712]`,
    });
  });

  test("is masked as a key of data, but not as a setting's name or a tool's", async () => {
    const said = { otter: 1, json: { otter: 1 }, text: '{"otter":1}', call: { name: 'otter', arguments: '{}' } };
    expect(await repeated('otter', said)).toEqual({ ...said, json: { [MASK]: 1 }, text: `{"${MASK}":1}` });
  });

  test("by a RegExp's surroundings is masked without them too", async () => {
    const stored = await storedFields({ said: ['otter', 'code otter'] }, { redact: [/(?<=code )\w+/] });
    expect(stored.said).toEqual([MASK, `code ${MASK}`]);
  });

  test('in the context is masked in a prompt that quotes it', async () => {
    const options = { redact: ['pin', /(?<=code )\w+/], context: { user: { pin: 'otter', note: 'code heron' } } };
    expect(await storedFields({ said: 'otter heron' }, options)).toEqual({ said: `${MASK} heron` });
  });

  test("in a setting is masked elsewhere, but not the words of a schema's property", async () => {
    const fields = { pin: 'otter', properties: { pin: { title: 'string' } }, said: 'otter string' };
    expect(await storedFields(fields, { redact: ['pin'] })).toEqual({
      pin: MASK,
      properties: { pin: MASK },
      said: `${MASK} string`,
    });
  });

  test('is masked in the next turn of the conversation', async () => {
    const first = sending({ json: { pin: 'otter' } }, { headers: { 'x-api-key': 'abc-12345' } });
    const { result } = await record(first, { redact: ['pin'] });
    const { request, masks } = await record(sending({ said: 'otter abc-12345' }), { after: result });
    expect([request.body.said, masks]).toEqual([`${MASK} ${MASK}`, ['5 letters', 'credential']]);
  });
});

describe('a RegExp', () => {
  test('masks a number, the path, and names', async () => {
    const body = { seed: 14711, a4711: 1, call: { name: 'tool_4711', call_id: 'c4711', arguments: '' } };
    const { request } = await record(sending(body, { path: '/4711/chat/completions' }), { redact: [/4711/] });
    expect(request).toMatchObject({
      path: `/${MASK}/chat/completions`,
      body: { seed: MASK, [`a${MASK}`]: 1, call: { name: `tool_${MASK}`, call_id: `c${MASK}` } },
    });
  });

  test('numbers the keys that it makes alike, so that no value is lost', async () => {
    const json = { 'id-1': 'a', 'id-2': 'b', 'id-3': 'c', other: 'd' };
    const kept = { [MASK]: 'a', [`${MASK}#2`]: 'b', [`${MASK}#3`]: 'c', other: 'd' };
    const stored = await storedFields(
      { json, text: JSON.stringify([json, json]), own: JSON.stringify(json) },
      { redact: [/id-\d/] },
    );
    expect(stored).toEqual({ json: kept, text: JSON.stringify([kept, kept]), own: JSON.stringify(kept) });
  });

  test('leaves a mask whole, though it matches a part of it', async () => {
    const stored = await storedFields(
      { said: [`${MASK}#12 act 3`, 'A dacted', `dact`] },
      { redact: [/act|\d/, /^dact$/] },
    );
    expect(stored.said).toEqual([`${MASK}#12 ${MASK} ${MASK}`, `A d${MASK}ed`, MASK]);
  });
});

describe('what a client needs', () => {
  const STEERING = ['type', 'role', 'object', 'status', 'finish_reason', 'stopReason', 'created', 'created_at'];
  const ALL = [...STEERING, 'completed_at', 'index', 'output_index', 'sequence_number'];

  test('is left alone by a rule', async () => {
    const part = { ...fieldsOf(ALL, () => 'a.otter_12'), created: 1700000000 };
    expect(await storedFields({ part }, { redact: [/otter|\d+/, 'type'] })).toEqual({ part });
  });

  test('is not a field that only has such a name', async () => {
    const fields = (word, digits) => ({
      near: { blood_type: word, type_of: word, reindex: word },
      prose: { status: `${word} is ill`, type: `ill: ${word}`, role: `a${digits}`, object: { said: word } },
      metadata: { type: word },
      json: { type: word },
      usage: { said: word },
    });
    expect(await storedFields(fields('otter', '123'), { redact: [/otter|123/] })).toEqual(fields(MASK, MASK));
  });

  test("includes a reply's usage and embeddings", async () => {
    const figures = fieldsOf(['usage', 'usageMetadata', 'embedding', 'embeddings'], () => ({ n: 4711 }));
    const reply = (n) => ({ ...figures, data_usage: { n }, usage_note: { n } });
    expect((await record(sending(), { reply: reply(4711), redact: [/4711/] })).response.body).toEqual(reply(MASK));
  });

  test("includes a call's name and id, for a key's rule", async () => {
    const fields = ['arguments', 'input', 'args', 'response', 'function', 'parameters', 'input_schema', 'call_id'];
    const ids = ['tool_call_id', 'tool_use_id', 'call_id'];
    const calls = [...fields.map((field) => ({ name: 'look', id: 'c1', [field]: 'x' })), fieldsOf(ids, () => 'c1')];
    const others = (value) => [
      { name: value, id: value },
      { args: 'x', surname: value, id_card: value, recall_id: value, call_ids: value },
    ];
    const redact = ['name', 'id', 'surname', 'id_card', 'recall_id', 'call_ids', ...ids];
    expect(await storedFields({ calls, others: others('Ada') }, { redact })).toEqual({ calls, others: others(MASK) });
  });
});

describe('base64', () => {
  const redact = [/otter/];

  test('is masked where it holds text', async () => {
    const parts = (text) => [
      ...['text/plain;charset=utf-8', 'application/json', 'application/xml'].map(
        (type) => `data:${type};base64,${base64(text)}`,
      ),
      { mimeType: 'text/plain', data: base64(text), name: text },
      { mime_type: 'text/csv', data: base64(text) },
    ];
    expect(await storedFields({ parts: parts('An otter') }, { redact })).toEqual({ parts: parts(`An ${MASK}`) });
  });

  test('holds a plain mask for a value that it repeats', async () => {
    const file = (text) => ({ file: `data:text/plain;base64,${base64(text)}` });
    expect(await storedFields(file('abc-12345'), { headers: { 'x-api-key': 'abc-12345' } })).toEqual(file(MASK));
  });

  test('is kept byte for byte where it is binary, or has no secret', async () => {
    const parts = [
      `data:image/png;base64,${base64('An otter')}`,
      `data:text/plain;base64,${Buffer.from([0xff, ...Buffer.from('otter')]).toString('base64')}`,
      'data:text/plain;base64,SGk',
      { mimeType: 'image/png', data: base64('An otter') },
      { mimeType: 'text/plain', data: null },
      { mimeType: 'application/vnd.oasis.text/zip', data: base64('An otter') },
    ];
    expect(await storedFields({ parts }, { redact })).toEqual({ parts });
  });
});

describe("a tool's call", () => {
  const calling = (input, execute) =>
    aiSdk.build({
      name: 'clerk',
      brain: (results) => (results ? 'Done.' : { tool: 'look', input }),
      tools: { look: { schema: z.looseObject({}), execute } },
    });

  test('is stored without the secrets of its input and result, and with its name', async () => {
    const team = calling({ pin: 'otter', api_key: 'mine', token: 'ETH' }, () => ({
      said: 'otter',
      pin: undefined,
      api_key: 'mine',
    }));
    const { file } = await record(team, { tools: true, redact: ['pin', 'tool'] });
    expect(file.tools[0]).toMatchObject({
      tool: 'look',
      input: { pin: MASK, api_key: 'mine', token: 'ETH' },
      output: { said: MASK, api_key: MASK },
    });
    expect(file.tools[0].output.pin).not.toBe(MASK);
  });

  test('that throws is stored without the secrets of its error', async () => {
    const error = new Error('No row for otter');
    const { text } = await record(
      calling({}, () => Promise.reject(error)),
      { tools: true, redact: [/otter/] },
    );
    expect(text).toContain(`No row for ${MASK}`);
  });

  test('that is not recorded still shows what a request must not hold', async () => {
    const agent = calling({ pin: 'otter' }, () => ({ pin: 'heron' }));
    const team = () => agent.generate({ prompt: 'Go' }).then(sending(asUser('otter heron')));
    expect((await record(team, { redact: ['pin'] })).request.body).toMatchObject(asUser(`${MASK} ${MASK}`));
  });
});
