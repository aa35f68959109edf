import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { run } from 'agent-matchers';
import Bottleneck from 'bottleneck';
import PQueue from 'p-queue';
import { beforeAll, expect, test } from 'vitest';
import Queue from 'yocto-queue';
import { hookQueue } from '../../src/drivers/kit/queues.ts';
import { release } from '../../src/support/intercept.ts';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';

const owner = new AsyncLocalStorage();
const whose = (...args) => [owner.getStore(), ...args].join();

// A process hooks the queues once, and an earlier file in it may have done so.
beforeAll(async () => {
  release(PQueue.prototype, 'add');
  release(Queue.prototype, 'enqueue');
  release(Bottleneck.prototype, '_receive');
  for (const name of ['p-queue', 'yocto-queue', 'bottleneck']) await hookQueue(name);
});

test('p-queue starts each job in the context that added it, and keeps its options', async () => {
  const queue = new PQueue({ concurrency: 1, autoStart: false });
  const started = [];
  const add = (name, priority) => owner.run(name, () => queue.add(() => started.push(whose()), { priority }));
  await run(() => Promise.all([add('a', 0), add('b', 1), queue.start().onIdle()]), 'Go');
  expect(started).toEqual(['b', 'a']);
});

test('Bottleneck starts each job in the context that scheduled it, with its arguments', async () => {
  const limiter = new Bottleneck({ maxConcurrent: 1 });
  const team = () => Promise.all(['a', 'b'].map((name) => owner.run(name, () => limiter.schedule(whose, 1))));
  expect((await run(team, 'Go')).output).toEqual(['a,1', 'b,1']);
});

test("yocto-queue keeps the context of p-limit's jobs, and any other value as it is", async () => {
  const queue = new Queue();
  const job = { run: () => whose() }.run.bind(undefined);
  await run(() => owner.run('a', () => [job, whose, undefined].map((value) => queue.enqueue(value))), 'Go');
  expect([queue.dequeue()(), ...queue]).toEqual(['a', whose, undefined]);
});

test('an agent that any other queue starts outside the run is still scripted', async () => {
  const outside = new AsyncResource('worker');
  const analyst = aiSdk.build({ name: 'analyst' });
  await run(analyst, 'Go', { script: { analyst: ['Hi'] } });
  const team = () => outside.runInAsyncScope(() => aiSdk.ask(analyst, 'Count'));
  expect(await run(team, 'Go', { script: { analyst: ['Twelve.'] } })).toHaveOutput('Twelve.');
});
