// Tests that share a cassette. test/package/reporters.mjs tries the real runners' names for tests.

import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tool } from '@langchain/core/tools';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { trialContexts } from '../../src/run/trial-context.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { officialClient, sdkModels } from '../support/providers.ts';
import { looseTool, member, searchTool } from '../support/teams.ts';
import { asTest } from './as-test.ts';

/** A model that never repeats itself: it searches for a new word, and then answers. */
async function suite() {
  const server = await modelServer(({ results, count }) =>
    results ? `Reply ${count}` : { tool: 'search', input: { q: `word ${count}` } },
  );
  const path = cassettePath();
  const team = member('clerk', { model: sdkModels['openai chat'](server.url), tools: { search: searchTool() } });
  const ask = async (record, prompt, found = 'Found.') =>
    (await run(team, prompt, { cassette: { path, record }, tools: { search: () => found } })).text;
  return {
    path,
    server,
    ask,
    /** Runs as the only test of a fresh process. Without a name, that is a script or a hook. */
    as(name, ...args) {
      asTest(name);
      return ask(...args);
    },
    prompts: () =>
      JSON.parse(readFileSync(path, 'utf8')).requests.map(({ request }) => request.body.messages[1].content),
    forgetUsers: () => writeFileSync(path, readFileSync(path, 'utf8').replace(/,\s+"usedBy": \[.*?\]/gs, '')),
  };
}

const MODES = [
  ['missing', 'missing'],
  ['missing', 'all'],
  ['all', 'missing'],
  ['all', 'all'],
];

describe.each(MODES)('after recordings with %s and %s', (first, second) => {
  test.each([
    ['different prompts', ['a', 'One'], ['b', 'Two']],
    ['one first request, and different tool results', ['a', 'Go', 'Yes.'], ['b', 'Go', 'No.']],
    ['the same requests', ['a', 'Go'], ['b', 'Go']],
    ['no known test', [undefined, 'One'], [undefined, 'Two']],
  ])('both tests replay what they last got: %s', async (_case, a, b) => {
    const { as, prompts } = await suite();
    const last = new Map();
    for (const [one, mode] of [a, b, a, b, b, a].map((one, index) => [one, index < 2 ? first : second])) {
      last.set(one, await as(one[0], mode, ...one.slice(1)));
      for (const [[name, ...rest], text] of last) expect(await as(name, 'none', ...rest)).toBe(text);
    }
    expect(prompts().length).toBeLessThanOrEqual(4);
  });

  test("a test's two runs both replay", async () => {
    const { as, ask } = await suite();
    const texts = [await as('a', first, 'Go', 'Yes.'), await ask(second, 'Go', 'No.')];
    expect([await as('a', 'none', 'Go', 'Yes.'), await ask('none', 'Go', 'No.')]).toEqual(texts);
  });
});

/** Each call of the tool has the same input, and a new result. */
async function jokes() {
  const { url } = await modelServer(({ results }) => (results ? 'Done.' : { tool: 'joke' }));
  const path = cassettePath();
  let count = 0;
  const tools = { joke: looseTool(() => `Joke ${++count}`) };
  return async (name, record, prompt) => {
    asTest(name);
    const team = member('clerk', { model: sdkModels['openai chat'](url), tools });
    return (await run(team, prompt, { cassette: { path, record, tools: true } })).toolCalls[0].output;
  };
}

test.each(MODES)("a tool's result stays with its recording, after %s and %s", async (first, second) => {
  const tell = await jokes();
  expect([await tell('a', first, 'One'), await tell('b', second, 'Two')]).toEqual(['Joke 1', 'Joke 2']);
  for (const [a, b, mode] of [
    ['a', 'b', 'none'],
    ['renamed a', 'renamed b', 'none'],
    ['b', 'a', 'none'],
    ['renamed a', 'renamed b', 'missing'],
    ['b', 'a', 'missing'],
    ['b', 'a', 'none'],
  ])
    expect([await tell(a, mode, 'One'), await tell(b, mode, 'Two')]).toEqual(['Joke 1', 'Joke 2']);
});

test("a renamed test does not go on with another's result from before its first request", async () => {
  const [{ url }, path] = [await modelServer(() => 'Done.'), cassettePath()];
  let count = 0;
  const joke = tool(() => `Joke ${++count}`, { name: 'joke', schema: z.object({}) });
  const tell = async ({ messages }) => {
    await joke.invoke({});
    await officialClient(url).chat.completions.create({
      model: 'm',
      messages: [{ role: 'user', content: messages[0].text }],
    });
    return {};
  };
  const graph = new StateGraph(MessagesAnnotation).addNode('clerk', tell).addEdge(START, 'clerk').compile();
  const go = (name, record, prompt) => {
    asTest(name);
    return run(graph, prompt, { cassette: { path, record, tools: true } });
  };
  await go('a', 'all', 'One');
  await go('b', 'all', 'Two');
  expect(await go('a', 'none', 'One')).toHaveUsedTool('joke', { output: 'Joke 1' });
  await expect(go('renamed a', 'none', 'One')).rejects.toThrow('gave joke the result of another test');
});

test("a test's two identical runs each replay their own reply", async () => {
  const [{ url }, path] = [await modelServer(({ count }) => `Reply ${count}`), cassettePath()];
  const team = member('clerk', { model: sdkModels['openai chat'](url) });
  const ask = async (record) => (await run(team, 'Go', { cassette: { path, record } })).text;
  const texts = [];
  for (const record of ['all', 'none', 'all', 'none']) {
    asTest('a');
    texts.push(await ask(record), await ask(record));
  }
  expect(texts).toEqual([1, 2, 1, 2, 3, 4, 3, 4].map((count) => `Reply ${count}`));
});

test("`all` replaces a test's recording with the same model, and keeps that with another", async () => {
  const [{ url }, path] = [await modelServer(({ count }) => `Reply ${count}`), cassettePath()];
  const ask = async (model, record) => {
    asTest('a');
    const team = async (content) => {
      const reply = await officialClient(url).chat.completions.create({ model, messages: [{ role: 'user', content }] });
      return reply.choices[0].message.content;
    };
    return (await run(team, 'Go', { cassette: { path, record } })).text;
  };
  for (const model of ['small', 'large', 'small', 'small']) await ask(model, 'all');
  expect([await ask('small', 'none'), await ask('large', 'none')]).toEqual(['Reply 4', 'Reply 2']);
  expect(JSON.parse(readFileSync(path, 'utf8')).requests).toHaveLength(2);
});

test("`all` drops a test's stale entries, and `missing` drops nothing", async () => {
  const { as, prompts } = await suite();
  await as('a', 'missing', 'Old');
  await as('b', 'missing', 'Other');
  await as('a', 'missing', 'New');
  expect(prompts()).toEqual(['Old', 'Old', 'Other', 'Other', 'New', 'New']);
  await as('a', 'all', 'New');
  expect(prompts()).toEqual(['Other', 'Other', 'New', 'New']);
});

test('a renamed test or scenario case replays, and a run that lacks nothing leaves the file as it is', async () => {
  const { as, path } = await suite();
  const text = await as('a', 'missing', 'Go');
  const file = readFileSync(path, 'utf8');
  expect(await as('renamed', 'none', 'Go')).toBe(text);
  expect(await trialContexts.run({ trial: 0, part: 'now shared' }, () => as('a', 'none', 'Go'))).toBe(text);
  await as('a', 'missing', 'Go');
  expect(readFileSync(path, 'utf8')).toBe(file);
});

describe('a file of an earlier release', () => {
  test.each(['missing', 'all'])('keeps its entries when another test records with %s', async (mode) => {
    const { as, forgetUsers } = await suite();
    const text = await as('a', 'all', 'One');
    forgetUsers();
    await as('b', mode, 'Two');
    expect(await as('a', 'none', 'One')).toBe(text);
  });

  test('is replaced by `all` if it holds only that run, except what another test has since used', async () => {
    const { as, forgetUsers, prompts } = await suite();
    await as('a', 'all', 'Go', 'Yes.');
    forgetUsers();
    const text = await as('b', 'missing', 'Go', 'No.');
    await as('a', 'all', 'Go', 'Yes.');
    expect([prompts().length, await as('b', 'none', 'Go', 'No.')]).toEqual([4, text]);
  });

  test('is kept by `all` if it holds another run too', async () => {
    const { as, forgetUsers } = await suite();
    await as('a', 'all', 'One');
    const text = await as('b', 'all', 'Two');
    forgetUsers();
    const anew = await as('a', 'all', 'One');
    expect([await as('a', 'none', 'One'), await as('b', 'none', 'Two')]).toEqual([anew, text]);
  });
});

test.each(['none', 'missing', 'all'])('a bad path is an error before any request, with %s', async (record) => {
  const { path, server } = await suite();
  const folder = dirname(path);
  const team = member('clerk', { model: sdkModels['openai chat'](server.url) });
  mkdirSync(join(folder, 'folder'), { recursive: true });
  writeFileSync(join(folder, 'file'), '');
  symlinkSync('loop', join(folder, 'loop'));
  for (const [name, message] of [
    ['folder', 'cannot be read: its path must name a file'],
    ['new/', 'cannot be read: its path must name a file'],
    ['file/run.json', `cannot be read: ${join(folder, 'file')} is a file, not a folder`],
    ['file/deeper/run.json', 'is a file, not a folder'],
    ['loop', 'cannot be read: ELOOP'],
    ['a\0b', 'cannot be read'],
    ['a'.repeat(300), 'cannot be read: ENAMETOOLONG'],
    ['a'.repeat(253), record === 'none' ? 'there is no cassette' : 'cannot be written: ENAMETOOLONG'],
  ])
    await expect(run(team, 'Go', { cassette: { path: join(folder, name), record } })).rejects.toThrow(message);
  expect([server.requests, readdirSync(folder).sort()]).toEqual([[], ['file', 'folder', 'loop']]);
});
