import { AsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import Bottleneck from 'bottleneck';
import pLimit from 'p-limit';
import PQueue from 'p-queue';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { langChainAgent } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { errorOf } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { officialClient } from '../support/providers.ts';

/** Each is made before any run, as a module's own would be. */
const LIBRARIES = {
  'p-queue': (
    (queue) => (job) =>
      queue.add(job)
  )(new PQueue({ concurrency: 1 })),
  'p-limit': pLimit(1),
  Bottleneck: new Bottleneck({ maxConcurrent: 1, reservoir: 1000 }).wrap((job) => job()),
};

/** Starts every job with no context at all, as a worker loop does. */
const outsideRuns = new AsyncResource('worker');
const detached = (job) => outsideRuns.runInAsyncScope(job);

/** Starts every job in the context of the first. */
function firstContext() {
  let resource;
  return (job) => {
    resource ??= new AsyncResource('first');
    return resource.runInAsyncScope(job);
  };
}

/** Starts each job in the context of the one before it. */
function chained() {
  const jobs = [];
  const work = async () => {
    for (; jobs.length > 0; jobs.shift()) await jobs[0]();
  };
  return (job) => new Promise((resolve, reject) => jobs.push(() => job().then(resolve, reject)) === 1 && work());
}

describe.each([aiSdk, deepAgentsAgent, langChainAgent, openAiAgents])('$name', (framework) => {
  const real = vi.fn(() => 'From the real model.');
  const teamOn = (queue, name = 'analyst') => {
    const analyst = framework.build({ name, brain: real });
    const ask = {
      schema: z.object({ task: z.string() }),
      execute: ({ task }) => queue(() => framework.ask(analyst, task)),
    };
    return framework.build({ name: 'manager', tools: { ask } });
  };
  const asking = (task) => ({ tool: 'ask', input: { task } });
  const go = (team, n, { name = 'analyst', ...options } = {}) => {
    const answer = ({ input }) => ({ text: `Run ${n} did ${input}`, delay: 40 });
    return run(team, 'Go', {
      script: { manager: [[asking(`a${n}`), asking(`b${n}`)], 'Done.'], [name]: answer },
      ...options,
    });
  };
  const goOnce = (team, n, name = 'analyst') =>
    run(team, 'Go', { script: { manager: [asking(`a${n}`), 'Done.'], [name]: [{ text: `Run ${n}`, delay: 100 }] } });
  const outlineOf = (n) =>
    [
      'Run completed',
      '  manager',
      '    in parallel:',
      ...['a', 'b'].flatMap((task) => [`      ↳ analyst("${task}${n}")`, `          "Run ${n} did ${task}${n}"`]),
      '    "Done."',
    ].join('\n');

  describe.each(Object.entries(LIBRARIES))('through %s', (_name, queue) => {
    test('each job stays in its own run and call', async () => {
      const team = teamOn(queue);
      const results = [await go(team, 0), ...(await Promise.all([1, 2, 3].map((n) => go(team, n))))];
      expect(results.map((result) => result.outline())).toEqual([0, 1, 2, 3].map(outlineOf));
    });

    test("a run that times out harms no other run's job", async () => {
      const team = teamOn(queue);
      const script = { manager: [asking('slow'), 'Done.'], analyst: [{ text: 'Late.', delay: 60_000 }] };
      const [late, other] = await Promise.all([
        run(team, 'Go', { script, timeout: 300, throwOnError: false }),
        go(team, 1),
      ]);
      expect([late.status, other.outline()]).toEqual(['timeout', outlineOf(1)]);
    });
  });

  test.each([
    ['no run', () => detached],
    ['a completed run', firstContext],
  ])('an agent that starts in %s belongs to the one run that names it', async (_where, queue) => {
    const team = teamOn(queue());
    real.mockClear();
    for (const n of [0, 1, 2])
      expect((await goOnce(team, n)).delegations).toEqual([
        { from: 'manager', to: 'analyst', input: `a${n}`, output: `Run ${n}` },
      ]);
    expect(real).not.toHaveBeenCalled();
  });

  test('an agent under another call of its run moves to the call that has its task', async () => {
    expect((await go(teamOn(chained()), 0)).outline()).toBe(outlineOf(0));
  });

  test('where several runs could own it, they reject', async () => {
    const team = teamOn(async (job) => sleep(200).then(() => detached(job)));
    real.mockClear();
    for (const error of await Promise.all([0, 1].map((n) => errorOf(goOnce(team, n))))) {
      expect(error.name).toBe('UsageError');
      expect(error.message).toContain(
        'analyst started outside any running call, and several runs could have started it. A server',
      );
    }
    expect(real).not.toHaveBeenCalled();
  });

  test("no run plays another's script through a queue that they share", async () => {
    const team = teamOn(chained());
    const outcomes = await Promise.all(
      [0, 1].map((n) =>
        goOnce(team, n).then(
          ({ delegations }) => delegations[0].output,
          ({ name }) => name,
        ),
      ),
    );
    expect(outcomes).toEqual(['UsageError', 'UsageError']);
  });

  test('runs that name different agents can share such a queue', async () => {
    const queue = chained();
    const results = await Promise.all(['analyst', 'writer'].map((name, n) => goOnce(teamOn(queue, name), n, name)));
    expect(results.map(({ delegations }) => delegations.map(({ output }) => output))).toEqual([['Run 0'], ['Run 1']]);
  });

  test('an agent that no script names by its own name belongs to the only run', async () => {
    const result = await run(teamOn(detached), 'Go', {
      script: { manager: [asking('a'), 'Done.'], '*': () => 'Scripted.' },
    });
    expect(result).toHaveUsedTool('ask', { output: 'Scripted.' });
  });

  test("a function team and a graph's node own what they queue", async () => {
    const analyst = framework.build({ name: 'analyst', brain: real });
    const ask = () => detached(() => framework.ask(analyst, 'Count'));
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('desk', async () => ({ messages: [{ role: 'assistant', content: await ask() }] }))
      .addEdge(START, 'desk')
      .addEdge('desk', END)
      .compile();
    for (const team of [ask, graph])
      expect(await run(team, 'Go', { script: { analyst: ['Twelve.'] } })).toHaveOutput('Twelve.');
  });
});

test('a request with no run is answered by the one waiting run whose cassette holds it', async () => {
  const { url, requests } = await modelServer(() => 'Twelve.');
  const client = officialClient(url);
  const ask = async (content) =>
    (await client.chat.completions.create({ model: 'gpt-5', messages: [{ role: 'user', content }] })).choices[0].message
      .content;
  const path = cassettePath();
  const recorded = await run(ask, 'Count', { cassette: { path, record: 'all' } });
  const queued = (prompt) => sleep(50).then(() => detached(() => ask(prompt)));

  expect((await run(queued, 'Count', { cassette: path })).outline()).toBe(recorded.outline());
  const jobs = [];
  const both = (prompt) => jobs[jobs.push(queued(prompt)) - 1];
  const errors = await Promise.all([1, 2].map(() => errorOf(run(both, 'Count', { cassette: path }))));
  await Promise.allSettled(jobs);
  for (const { message } of errors) expect(message).toContain('several runs could have started it');
  expect(requests).toHaveLength(1);
});

test("a model's own queue keeps the requests of two runs apart", async () => {
  const model = new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'unused', maxConcurrency: 1 });
  const team = langChainAgent.build({ name: 'solo', model });
  const go = (text) => run(team, 'Go', { transport: 'http', script: { solo: [{ text, delay: 30 }] } });
  expect((await Promise.all(['A', 'B', 'C'].map(go))).map(({ text }) => text)).toEqual(['A', 'B', 'C']);
});
