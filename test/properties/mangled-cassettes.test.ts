import { readFileSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { sdkModels } from '../support/providers.ts';
import { CRASH, changeIn, dataIn, mangling } from './mangle.ts';
import { forAll, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const { damages, mangle } = mangling({
  parse: JSON.parse,
  print: (data) => JSON.stringify(data, null, 2),
  strangers: [204, 304, 429, 'ref', 'graph', 'map', 'bigint', { $: 'ref' }, { $: 'set' }],
  marks: ['"', ',', '{', ']', '\\', '\\n', '\0', '\uFEFF', '語', '9', '\n<<<<<<< HEAD\n'],
});

const shared = { at: new Date(0) };
const FOUND = { ids: new Set([1]), byId: new Map([['é', shared]]), first: shared, pattern: /a/g };

/** The parts of a cassette that a replay hands to the team. */
const playedIn = (data) =>
  [data?.requests, data?.tools]
    .flat()
    .map((entry) => entry && [entry.response, entry.output, entry.error, entry.live])
    .filter(Boolean);

test.each([
  ['openai chat', 'generate'],
  ['anthropic', 'stream'],
])('a mangled cassette of %s in mode %s is named in an error, or replays', async (provider, mode) => {
  const calls = [{ tool: 'search' }, { tool: 'save' }];
  const { url, requests } = await modelServer(({ results }) => (results ? 'Loutres trouvées.' : calls));
  const schema = z.object({});
  const tools = {
    search: { schema, execute: () => FOUND },
    save: { schema, execute: () => Promise.reject(new Error('The disk is full')) },
  };
  const team = aiSdk.build({ name: 'clerk', tools, model: sdkModels[provider](url) });
  const path = cassettePath();
  const go = (record) => run(team, 'Go', { mode, cassette: { path, record, tools: true } });
  const recorded = await go('all');
  const text = readFileSync(path, 'utf8');
  const reaches = ['refused', 'a miss', 'the recorded run'];

  await forAll(damages, { cases: 100, reaches }, async (damage, reach) => {
    const bytes = mangle(text, damage);
    const data = dataIn(bytes, JSON.parse);
    const change = changeIn(text, bytes);
    writeFileSync(path, bytes);
    const { result, error } = await go('none').then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    expect(requests.length, change).toBe(2);
    expect(readFileSync(path).equals(bytes), change).toBe(true);

    const isPlayedAsRecorded = isDeepStrictEqual(playedIn(data), playedIn(JSON.parse(text)));
    if (error) {
      expect(error.message, change).toContain(path);
      expect(['UsageError', 'RunError'], change).toContain(error.name);
      if (error.name === 'UsageError') expect(error.message, change).not.toMatch(CRASH);
      expect(isDeepStrictEqual(data, JSON.parse(text)), change).toBe(false);
      reach(error.message.includes('not in the cassette') ? 'a miss' : 'refused');
      return;
    }
    expect(data, change).toBeDefined();
    // A reply that was changed into another valid one cannot be told from a recording.
    if (!isPlayedAsRecorded) return;
    expect(result.outline(), change).toBe(recorded.outline());
    reach('the recorded run');
  });
});

test('a run that fails on a replayed reply names the cassette', async () => {
  const team = aiSdk.build({ name: 'clerk', model: sdkModels['openai chat']((await modelServer(() => 'Done.')).url) });
  const path = cassettePath();
  await run(team, 'Go', { cassette: { path, record: 'all' } });
  writeFileSync(path, readFileSync(path, 'utf8').replace('"choices"', '"choises"'));
  await expect(run(team, 'Go', { cassette: path })).rejects.toThrow(path);
});
