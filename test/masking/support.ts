import { readFileSync } from 'node:fs';
import { run } from 'agent-matchers';
import { vi } from 'vitest';
import { cassettePath } from '../support/model-server.ts';

export const MASK = '[redacted]';

/** A team that posts `body` to a provider, and returns the text of the reply. */
export const sending =
  (body = {}, { headers = {}, path = '/v1/chat/completions' } = {}) =>
  async () => {
    const init = { method: 'POST', headers, body: JSON.stringify({ model: 'm', messages: [], ...body }) };
    return (await fetch(`http://127.0.0.1:9${path}`, init)).text();
  };

export const asUser = (content) => ({ messages: [{ role: 'user', content }] });

/** Records a team, whose provider gives `reply`: a JSON body, or a function that gives a `Response`. */
export async function record(
  team,
  { reply = {}, path = cassettePath(), record = 'all', redact, tools, ...options } = {},
) {
  vi.stubGlobal('fetch', async () => (typeof reply === 'function' ? reply() : Response.json(reply)));
  const result = await run(team, 'Go', { ...options, cassette: { path, redact, tools, record } }).finally(() =>
    vi.unstubAllGlobals(),
  );
  const text = readFileSync(path, 'utf8');
  const file = JSON.parse(text);
  return { result, path, text, file, ...file.requests?.[0] };
}

/** What a cassette stores of these fields of a request. */
export async function storedFields(fields, { headers, path, ...options } = {}) {
  const { request } = await record(sending(fields, { headers, path }), options);
  return Object.fromEntries(
    Object.entries(request.body).filter(([key]) => key in fields || !/^(model|messages)$/.test(key)),
  );
}

/** Whether a cassette answers this team's request. */
export const replays = (path, team, cassette = {}) =>
  run(team, 'Go', { cassette: { path, ...cassette } }).then(
    () => true,
    (error) => (error.message.includes('is not in the cassette') ? false : Promise.reject(error)),
  );

/** An object with each name as a key. */
export const fieldsOf = (names, valueFor) =>
  Object.fromEntries(names.map((name, index) => [name, valueFor(name, index)]));
