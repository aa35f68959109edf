import { appendFileSync, readFileSync } from 'node:fs';
import { run } from 'agent-matchers';
import { z } from 'zod';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { clients } from '../support/providers.ts';
import { serve } from '../support/server.ts';

export const textOf = (path) => readFileSync(path, 'utf8');
export const clientNamed = (name) => clients.find((client) => client.name === name);

/** Records a run. `replay` reads the file anew, as another process would. */
export async function recorded(team, prompt, cassette = {}, options = {}) {
  const path = cassettePath();
  const result = await run(team, prompt, { ...options, cassette: { path, ...cassette, record: 'all' } });
  appendFileSync(path, '\n');
  const replay = (given = prompt, other = team, rest = cassette) =>
    run(other, given, { ...options, cassette: { path, ...rest } });
  return { result, path, file: textOf(path), replay };
}

/** An agent that calls `look` once, and answers. */
export async function looking({ framework, modelAt }, execute, { input = { q: 'a' }, answer = 'Done.' } = {}) {
  const { url } = await modelServer(({ results }) => (results ? answer : { tool: 'look', input }));
  const schema = z.object(Object.fromEntries(Object.keys(input).map((key) => [key, z.string()])));
  return framework.build({ name: 'clerk', model: modelAt(url), tools: { look: { schema, execute } } });
}

/** Gives teams that post a body made from their prompt, and return the reply's text. */
export async function posting(reply = () => ({})) {
  const { url } = await serve(reply);
  return (rest = {}, key = 'none') =>
    async (content) => {
      const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content }], ...rest });
      const headers = { authorization: `Bearer ${key}` };
      return (await fetch(`${url}/chat/completions`, { method: 'POST', body, headers })).text();
    };
}
