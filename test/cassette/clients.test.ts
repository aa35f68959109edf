import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { createSupervisor } from '@langchain/langgraph-supervisor';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { clients, KEY, search, searching } from '../support/providers.ts';
import { serve } from '../support/server.ts';

describe.each(clients.flatMap((client) => ['generate', 'stream'].map((mode) => ({ ...client, mode }))))(
  '$name, in mode $mode',
  ({ framework, modelAt, mode }) => {
    const delegate = (task) => (framework.ownDelegate ?? framework.delegate)('analyst', task);
    const teamAt = (url, key, execute = search.execute) => {
      const model = modelAt(url, key);
      return framework.build({
        name: 'manager',
        model,
        subAgents: [{ name: 'analyst', model, tools: { search: { ...search, execute } } }],
      });
    };
    const serverWith = (slow) =>
      modelServer(async ({ instructions, input, results }) => {
        if (!instructions.includes('You are the analyst'))
          return results ? 'Both are counted.' : [delegate('north'), delegate('south')];
        const region = /north|south/.exec(input)[0];
        if (region === slow) await sleep(25);
        return results ? `Counted ${region}.` : searching(region);
      });

    test('a replay gives the recorded run, at another host with another key, and the same traffic the same bytes', async () => {
      const [path, again] = [cassettePath(), cassettePath()];
      const record = async (file, slow) =>
        run(teamAt((await serverWith(slow)).url), 'Go', { mode, cassette: { path: file, record: 'all', tools: true } });
      const recorded = await record(path, 'north');
      expect(recorded).toDelegateTo('analyst', { times: 2 });
      await record(again, 'south');
      expect(readFileSync(again, 'utf8')).toBe(readFileSync(path, 'utf8'));
      expect(readFileSync(path, 'utf8')).not.toContain(KEY);

      const { url, requests } = await serve();
      const execute = vi.fn();
      const replayed = await run(teamAt(url, 'none', execute), 'Go', { mode, cassette: { path, tools: true } });
      expect([replayed.outline(), replayed.tokens.total]).toEqual([recorded.outline(), 90]);
      expect([requests, execute.mock.calls]).toEqual([[], []]);

      await expect(run(teamAt(url), 'Other', { mode, cassette: path })).rejects.toThrow(
        "manager's model request is not in the cassette",
      );
      expect(requests).toEqual([]);
    });
  },
);

test('50 runs at once, each on its own cassette', async () => {
  const { url, requests } = await modelServer(({ results, count }) =>
    results ? `Reply ${count}` : searching(`q${count}`),
  );
  const teams = clients.map(({ framework, modelAt }) =>
    framework.build({ name: 'clerk', tools: { search }, model: modelAt(url) }),
  );
  const paths = Array.from({ length: 50 }, cassettePath);
  const all = async (record) =>
    (await Promise.all(paths.map((path, n) => run(teams[n % teams.length], 'Go', { cassette: { path, record } })))).map(
      (result) => result.outline(),
    );
  const recorded = await all('missing');
  expect([await all('none'), new Set(recorded).size, requests.length]).toEqual([recorded, 50, 100]);
});

test.each(clients.filter(({ name }) => name.startsWith('ChatOpenAI')))(
  'a supervisor replays, though it makes up an id for each hand-back: $name',
  async ({ modelAt }) => {
    const { url } = await modelServer(({ instructions, results }) => {
      if (instructions === 'Count.') return 'Twelve.';
      return results ? 'It is twelve.' : { tool: 'transfer_to_math' };
    });
    const teamAt = (llm) =>
      createSupervisor({
        llm,
        agents: [createReactAgent({ name: 'math', prompt: 'Count.', llm, tools: [] })],
      }).compile();
    const path = cassettePath();
    const recorded = await run(teamAt(modelAt(url)), 'Go', { cassette: { path, record: 'all' } });
    expect(recorded).toHandoffTo('supervisor', { from: 'math' });
    expect((await run(teamAt(modelAt((await serve()).url)), 'Go', { cassette: path })).outline()).toBe(
      recorded.outline(),
    );
  },
);
