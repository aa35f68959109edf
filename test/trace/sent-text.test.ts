import { expect, test } from 'vitest';
import { textsIn } from '../../src/trace/sent-text.ts';

const base64 = (text) => Buffer.from(text).toString('base64');
const textsOf = (sent) => textsIn(sent).map(({ content }) => content);

test.each([
  ['a part of an unknown kind', { type: 'memo', memo: { lines: ['One', 'Two'] } }, ['One', 'Two']],
  ['keys that only end like an id', { paid: 'yes', grid: 'A1' }, ['yes', 'A1']],
  ['a sentence under a key for one word', { status: 'Sent to Ada', detail: { why: 'Late' } }, ['Sent to Ada', 'Late']],
  ["a tool's data, as JSON", { input: { id: 7, type: 'x' } }, ['{"id":7,"type":"x"}']],
  ["a prompt's variables", { variables: { user_id: 'u7' } }, ['{"user_id":"u7"}']],
  ['a list of parts under such a key', { value: [{ type: 'text', text: 'Hi' }] }, ['Hi']],
  ['a text file as bytes', { mediaType: 'text/csv', data: new TextEncoder().encode('a,b') }, ['a,b']],
  ['a text file as it is', { media_type: 'text/plain', data: 'Dear Ada,' }, ['Dear Ada,']],
  ['a text file in base64', { mimeType: 'application/json', data: base64('{}') }, [base64('{}'), '{}']],
  ['a data URL in base64', { file_data: `data:text/plain;base64,${base64('Hi')}` }, ['Hi']],
  ['a data URL with escapes', { url: new URL('data:text/plain,Hi%20Ada') }, ['Hi Ada']],
  [
    'a link to a picture',
    { image_url: { url: 'https://example.com/a.png?key=1' } },
    ['https://example.com/a.png?key=1'],
  ],
  ['data of no type', { data: 'Hello' }, ['Hello']],
])('keeps %s', (_what, sent, texts) => {
  expect(textsOf(sent)).toEqual(texts);
});

test.each([
  ['kinds and ids', { type: 'text', role: 'user', id: 'a', call_id: 'b', toolCallId: 'c', file_ids: ['d'], text: '' }],
  [
    'opaque values',
    { thoughtSignature: 'abc', encrypted_content: 'abc', cache_control: { type: 'ephemeral', ttl: '1h' } },
  ],
  [
    'a picture',
    [{ mime_type: 'image/png', data: 'AAAA' }, { type: 'image', image: 'AAAA' }, { url: 'data:image/png;base64,AAAA' }],
  ],
  ['a sound', { format: 'wav', data: 'AAAA' }],
])('leaves out %s', (_what, sent) => {
  expect(textsOf(sent)).toEqual([]);
});

test('a text has the role of its message, and a cycle ends', () => {
  const body = { instructions: 'Be brief', contents: [{ role: 'model', parts: [{ text: 'Hi' }] }] };
  body.self = body;
  expect(textsIn(body)).toEqual([
    { role: 'system', content: 'Be brief' },
    { role: 'assistant', content: 'Hi' },
  ]);
});
