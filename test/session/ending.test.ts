// What a run's end does to the work that is still going on.

import { getEventListeners } from 'node:events';
import { setImmediate as tick } from 'node:timers/promises';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { checkLateWork } from '../../src/session/late-work.ts';
import { Signals } from '../../src/session/signals.ts';
import { traceOf } from '../../src/trace/read.ts';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { errorOf } from '../support/messages.ts';
import { ownModel } from '../support/models.ts';
import { plainRun } from '../support/runs.ts';

const never = () => new Promise(() => {});
const clerk = aiSdk.build({ name: 'clerk' });

describe("the team's signal", () => {
  async function signalAfter(work, options) {
    let signal;
    const team = (_prompt, given) => {
      signal = given.signal;
      return work();
    };
    return [await run(team, 'Go', { throwOnError: false, ...options }), signal];
  }

  test('aborts with the timeout, which ends a team that ignores it', async () => {
    const [result, { reason }] = await signalAfter(never, { timeout: 5 });
    expect([result.status, reason.name, reason.message]).toEqual([
      'timeout',
      'TimeoutError',
      'The run timed out after 5 ms',
    ]);
  });

  test("aborts with the reason of the test's signal", async () => {
    const controller = new AbortController();
    const [result, { reason }] = await signalAfter(() => never(controller.abort('Enough')), {
      signal: controller.signal,
    });
    expect([result.status, reason]).toEqual(['aborted', 'Enough']);
  });

  test("aborts when the run fails, but not with the team's error, which other work would throw again", async () => {
    const [, { reason }] = await signalAfter(() => Promise.reject(new Error('Broke')));
    expect(reason.name).toBe('AbortError');
  });

  test("does not abort when the run completes, and nothing is left on the test's signal", async () => {
    const { signal } = new AbortController();
    const [result, own] = await signalAfter(() => tick().then(tick), { signal, timeout: 2 ** 31 });
    expect([result.status, own.aborted, getEventListeners(signal, 'abort')]).toEqual(['completed', false, []]);
  });
});

test("a model gets a signal that aborts with the run, or with the app's own", async () => {
  for (const which of [0, 1]) {
    const controllers = [new AbortController(), new AbortController()];
    let reason;
    const model = ownModel(({ abortSignal }) => {
      controllers[which].abort('Enough');
      reason = abortSignal.reason;
      return 'Late.';
    });
    const team = () =>
      aiSdk.build({ name: 'clerk', model }).generate({ prompt: 'Go', abortSignal: controllers[1].signal });
    await run(team, 'Go', { signal: controllers[0].signal, throwOnError: false });
    expect(reason).toBe('Enough');
  }
});

test("a signal that joins the app's has one listener on it, until the run lets go", () => {
  const [signals, { signal }] = [new Signals(), new AbortController()];
  expect(signals.with(signal)).toBe(signals.with(signal));
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);
  expect(signals.with(AbortSignal.abort('Early')).reason).toBe('Early');
  signals.abort('Enough');
  expect([getEventListeners(signal, 'abort'), signals.fresh().reason]).toEqual([[], 'Enough']);
});

test("a cut-off run breaks off a scripted delay, and its trace has the step's time so far", async () => {
  const controller = new AbortController();
  let asked;
  const script = {
    clerk() {
      tick().then(() => controller.abort(new Error('Enough')));
      return { text: 'Late.', delay: 2 ** 31 };
    },
  };
  const team = () => (asked = aiSdk.ask(clerk, 'Go'));
  const result = await run(team, 'Go', { script, signal: controller.signal, throwOnError: false });
  expect((await errorOf(asked)).message).toBe('Enough');
  const { branches, latencyMs } = traceOf(result);
  const ended = { status: 'unfinished', endMs: latencyMs };
  expect(branches[0].activations).toMatchObject([{ ...ended, work: [{ ...ended, errors: [] }] }]);
});

test('work that a completed run left behind is refused at its model, and stays out of the trace', async () => {
  let late;
  const team = () => {
    late = tick().then(() => aiSdk.ask(clerk, 'Go'));
  };
  const result = await run(team, 'Go', { script: { clerk: () => 'Hi' } });
  expect((await errorOf(late)).message).toContain('clerk called its model after its run had ended');
  expect(checkLateWork).toThrow('clerk called its model after its run had ended');
  expect(result.steps).toEqual([]);
});

test('no model is called after a run was cut off, and a tool that ends later stays unfinished', async () => {
  const controller = new AbortController();
  const brain = vi.fn(() => ({ tool: 'wait' }));
  const execute = () => tick(controller.abort());
  const agent = aiSdk.build({ name: 'clerk', brain, tools: { wait: { schema: z.object({}), execute } } });
  let asked;
  const result = await run(() => (asked = aiSdk.ask(agent, 'Go')), 'Go', {
    signal: controller.signal,
    throwOnError: false,
  });
  expect((await errorOf(asked)).name).toBe('AbortError');
  expect([brain.mock.calls.length, result.toolCalls[0].status]).toEqual([1, 'unfinished']);
});

describe('a limit', () => {
  const chain = (depth) =>
    plainRun((on) => {
      for (let level = 0; level <= depth; level++) on.onAgentStart(`a${level}`);
      for (let level = 0; level < depth; level++) on.onMessage(`a${level}`, `a${level + 1}`, 'Go');
    });

  test('allows 100 levels of sub-agents, and rejects the run at the next', async () => {
    expect((await chain(100)).delegations).toHaveLength(100);
    await expect(chain(101)).rejects.toThrow(
      'The run has more than 100 levels of sub-agents, the most that a trace holds',
    );
  });

  test('stops a system at its 5,001st message, although it catches the error', async () => {
    let sent = 0;
    const flood = (on) => {
      try {
        for (; sent < 6000; sent++) on.onMessage('a', 'b', { content: '', type: 'response' });
      } catch {}
    };
    await expect(plainRun(flood)).rejects.toThrow('more than 5,000 reported messages and errors');
    expect(sent).toBe(5000);
  });
});

test("a trace's times are milliseconds since the run began", async () => {
  const before = Date.now();
  const result = await plainRun(async (on) => {
    on.onAgentStart('a');
    for (const until = performance.now() + 3; performance.now() < until; );
    on.onAgentEnd('a');
  });
  const { startedAt, latencyMs, branches } = traceOf(result);
  expect(Math.abs(startedAt - before)).toBeLessThan(1000);
  expect(branches[0].endMs - branches[0].startMs).toBeGreaterThan(2.9);
  expect(latencyMs).toBeLessThan(Date.now() - before + 2);
});
