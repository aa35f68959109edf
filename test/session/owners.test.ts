// Which run and which call own an agent that a queue starts in the wrong async context.
import { AsyncResource } from 'node:async_hooks';
import { setImmediate as tick } from 'node:timers/promises';
import { run } from 'agent-matchers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { traceOf } from '../../src/trace/read.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { errorOf } from '../support/messages.ts';
import { cassettePath } from '../support/model-server.ts';

const { build, ask } = openAiAgents;
const outside = new AsyncResource('worker');
const detached = (job) => outside.runInAsyncScope(job);
const analyst = build({ name: 'analyst', brain: () => 'Real.' });
const echo = ({ input }) => `Did ${input}`;
const asking = (task, tool = 'ask') => ({ tool, input: { task } });
const tasksOf = ({ toolCalls, delegations }) => [
  toolCalls.map(({ output }) => output),
  delegations.map(({ input }) => input),
];
const SEVERAL =
  /^analyst started outside any running call, and several (runs|calls of this run) could have started it\. A server/;

function managerWith(bodies) {
  const tools = Object.entries(bodies).map(([name, body]) => [
    name,
    { schema: z.object({ task: z.string() }), execute: ({ task }) => body(task) },
  ]);
  return build({ name: 'manager', tools: Object.fromEntries(tools) });
}
const managing = (bodies, turns, script = { analyst: echo }) =>
  run(managerWith(bodies), 'Go', { script: { manager: [...turns, 'Done.'], ...script } });

/** A queue that waits for `count` jobs, and starts them in the order of their tasks, each when `start` says. */
function batch(count, start) {
  const jobs = [];
  return (task, given = task) =>
    new Promise((resolve, reject) => {
      jobs.push({ task, context: new AsyncResource('job'), work: () => ask(analyst, given).then(resolve, reject) });
      if (jobs.length === count) start(jobs.toSorted((a, b) => a.task.localeCompare(b.task)));
    });
}
const withoutContext = (jobs) => jobs.toReversed().map(({ work }) => detached(work));
const inFirstContext = (jobs) =>
  jobs[0].context.runInAsyncScope(async () => {
    for (const { work } of jobs) await work();
  });

describe.each([
  ['with no context', withoutContext],
  ['in the context of the job before it', inFirstContext],
])('an agent that starts %s', (_name, start) => {
  test('goes under the call whose input has its task', async () => {
    const result = await managing({ ask: batch(3, start) }, [['a', 'b', 'c'].map((task) => asking(task))]);
    expect(tasksOf(result)).toEqual([
      ['Did a', 'Did b', 'Did c'],
      ['a', 'b', 'c'],
    ]);
  });

  test.each([
    ['no call has', (task) => `Do ${task}`, ['a', 'b', 'c']],
    ['two calls have', (task) => task, ['a', 'b', 'b']],
  ])('rejects the run where %s its task', async (_which, taskOf, tasks) => {
    const queue = batch(3, start);
    const { message } = await errorOf(
      managing({ ask: (task) => queue(task, taskOf(task)) }, [tasks.map((task) => asking(task))]),
    );
    expect(SEVERAL.exec(message)?.[1]).toBe('calls of this run');
  });

  test('rejects every run that could own it', async () => {
    const queue = batch(3, start);
    const turns = [[asking('a'), asking('c')], [asking('b')]];
    const errors = await Promise.all(turns.map((turn) => errorOf(managing({ ask: queue }, [turn]))));
    expect(errors.map(({ message }) => SEVERAL.exec(message)?.[1])).toEqual(['runs', 'runs']);
  });

  test('is no concern of a waiting run whose script does not name it', async () => {
    let release;
    const other = run(() => new Promise((resolve) => (release = resolve)), 'Go', { script: { writer: echo } });
    await vi.waitUntil(() => release, 20_000);
    const result = await managing({ ask: batch(2, start) }, [[asking('a'), asking('b')]]);
    release('Done.');
    expect([tasksOf(result)[1], (await other).status]).toEqual([['a', 'b'], 'completed']);
  });
});

test('goes under the waiting call, rather than the function around it or a call that has ended', async () => {
  const manager = managerWith({
    ask: (task) => detached(() => ask(analyst, `Do ${task}`)),
    fail: () => Promise.reject(new Error('Broke')),
  });
  const script = { manager: [asking('x', 'fail'), asking('a'), asking('b'), 'Done.'], analyst: echo };
  expect(tasksOf(await run(() => ask(manager, 'Go'), 'Go', { script }))[1]).toEqual(['Do a', 'Do b']);
});

test('an agent that a call starts on its own task, and does not wait for, stays under that call', async () => {
  let started;
  const bodies = {
    ask(task) {
      if (task === 'b') return started;
      started = tick().then(() => ask(analyst, task));
    },
  };
  const { branches } = traceOf(await managing(bodies, [[asking('a'), asking('b')]]));
  expect(branches[0].activations[0].work[0].requests.map((call) => call.branches.length)).toEqual([1, 0]);
});

describe('an agent in the context of a run that has ended', () => {
  async function contextOf(ending) {
    let context;
    const team = () => {
      context = new AsyncResource('job');
      return ending();
    };
    await run(team, 'Go', { script: { analyst: () => 'Stale.' }, throwOnError: false });
    return () => context.runInAsyncScope(() => ask(analyst, 'a'));
  }

  test('belongs to the run that waits, if the first completed', async () => {
    expect((await run(await contextOf(() => 'Done.'), 'Go', { script: { analyst: echo } })).text).toBe('Did a');
  });

  test('stays refused, if the first was cut off', async () => {
    const job = await contextOf(() => Promise.reject(new Error('Broke')));
    expect((await run(() => job().catch(() => 'Refused.'), 'Go', { script: { analyst: echo } })).text).toBe('Refused.');
  });
});

test('an agent without a context belongs to the only run in progress, live or scripted', async () => {
  const team = () => detached(() => ask(analyst, 'a'));
  expect((await run(team, 'Go')).steps).toMatchObject([{ agent: 'analyst', text: 'Real.' }]);
  expect((await run(team, 'Go', { script: { '*': echo } })).text).toBe('Did a');
});

test('a request with no context belongs to the waiting run whose cassette holds it', async () => {
  const network = vi.fn(async () => Response.json({ said: 'Twelve.' }));
  vi.stubGlobal('fetch', network);
  onTestFinished(() => void vi.unstubAllGlobals());
  const post = async (content) => {
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content }] });
    return (await (await fetch('http://127.0.0.1:9/v1/chat/completions', { method: 'POST', body })).json()).said;
  };
  const queued = (prompt) => tick().then(() => detached(() => post(prompt)));
  const path = cassettePath();
  await run(post, 'Count', { cassette: { path, record: 'all' } });
  const [replay] = await Promise.all([run(queued, 'Count', { cassette: path }), run(() => tick().then(tick), 'Go')]);
  expect([replay.text, replay.steps.length, network.mock.calls.length]).toEqual(['Twelve.', 1, 1]);
  await expect(run(queued, 'Other', { cassette: path })).rejects.toThrow('is not in the cassette');
  expect(network).toHaveBeenCalledOnce();
});
