import { setTimeout as sleep } from 'node:timers/promises';
import { createEventedWorkflow, createStep, createWorkflow } from '@mastra/core/workflows';
import { describeTeam, run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { TeamTally } from '../../../src/report/coverage.ts';
import { traceOf } from '../../../src/trace/read.ts';
import { agentOf, mastra, registered, toolOf } from '../../conformance/frameworks/mastra.ts';
import { errorOf } from '../../support/messages.ts';
import { call, lines, schema, search } from './support.ts';

// A workflow has a method `then`, so none of these may be async.
const Prompt = z.object({ prompt: z.string() });
const flow = (rest) => createWorkflow({ id: 'flow', inputSchema: Prompt, outputSchema: z.any(), ...rest });
const ready = (workflow) => registered(workflow.commit());
const step = (id, execute, rest) => createStep({ id, inputSchema: z.any(), outputSchema: z.any(), execute, ...rest });
const agentStep = (name, rest) => createStep(agentOf({ name, ...rest }));
const asPrompt = ({ inputData }) => ({ prompt: inputData.text });
const review = (id) =>
  step(
    id,
    ({ resumeData, suspend, inputData }) =>
      resumeData ?? suspend({ question: `${id}: ${inputData.text ?? inputData}?` }),
  );
const messageOf = async (running) => (await errorOf(running)).message;

const routed = () =>
  ready(
    flow()
      .then(agentStep('triage'))
      .map(asPrompt)
      .branch(
        ['billing', 'support'].map((name) => [
          ({ inputData }) => inputData.prompt === name,
          agentStep(name, { tools: { search } }),
        ]),
      ),
  );

describe.each(['generate', 'stream'])('a Mastra workflow, in mode %s', (mode) => {
  const go = (team, options, input = 'Go') => run(team, input, { mode, ...options });

  test('each step hands off to the next, past mappings and sleeps', async () => {
    const team = ready(
      flow()
        .then(agentStep('researcher', { tools: { search } }))
        .sleep(1)
        .map(asPrompt)
        .then(agentStep('writer')),
    );
    const result = await go(team, {
      script: { researcher: [call('search'), 'Facts.'], writer: ({ input }) => `On: ${input}` },
    });
    expect(result.handoffs).toEqual([{ from: 'researcher', to: 'writer', via: 'code' }]);
    expect([result.text, result.output, result.delegations]).toEqual(['On: Facts.', undefined, []]);
    expect(result).toHaveUsedTool('search', { by: 'researcher' });
    expect(result).toBeAnsweredBy('writer');
  });

  test('only the branch that is taken runs', async () => {
    const result = await go(routed(), { script: { triage: ['billing'], billing: ['Paid.'] } });
    expect(result.handoffs).toEqual([{ from: 'triage', to: 'billing', via: 'code' }]);
    expect(result.output).toEqual({ billing: { text: 'Paid.' } });
    expect(result).not.toHandoffTo('support');
    expect(result).not.toHaveUsedTool('search');
  });

  test('parallel steps give one outline, whichever is slow', async () => {
    const team = ready(
      flow()
        .parallel([agentStep('north'), agentStep('south')])
        .then(step('merge', () => 'Both.')),
    );
    const [a, b] = await Promise.all(
      ['north', 'south'].map((slow) =>
        go(team, { script: { '*': ({ agent }) => ({ text: agent, delay: agent === slow ? 30 : 0 }) } }),
      ),
    );
    expect(a.outline()).toBe(b.outline());
    expect(a.outline()).toContain('in parallel:');
    expect(a.handoffs).toEqual(['north', 'south'].map((from) => ({ from, to: 'merge', via: 'code' })));
    expect(a).not.toFollowTrajectory([{ agent: 'north' }, { agent: 'south' }]);
  });

  test("a step's own agents are its sub-agents, and so are the steps of a nested workflow", async () => {
    const analyst = agentOf({ name: 'analyst' });
    const inner = flow({ id: 'inner' })
      .then(agentStep('writer'))
      .then(step('count', async () => (await analyst.generate('Count')).text));
    const result = await go(ready(flow().then(inner.commit())), { script: { writer: ['Otters.'], analyst: ['One.'] } });
    expect(result.delegations).toMatchObject([
      { from: 'inner', to: 'writer' },
      { from: 'count', to: 'analyst' },
    ]);
    expect(result.handoffs).toEqual([{ from: 'writer', to: 'count', via: 'code' }]);
    expect(result.text).toBe('One.');
  });

  test('loops and lists take a turn for each round', async () => {
    const team = ready(
      flow({ inputSchema: z.object({ n: z.number() }) })
        .dountil(
          step('grow', ({ inputData }) => ({ n: inputData.n + 1 })),
          ({ inputData }) => inputData.n === 2,
        )
        .map(() => [{ prompt: 'a' }, { prompt: 'b' }])
        .foreach(agentStep('writer')),
    );
    const result = await go(team, { script: { writer: ({ input }) => input } }, { state: { n: 0 } });
    expect(result).toFollowTrajectory(['grow', 'grow', 'writer', 'writer'].map((agent) => ({ agent })));
    expect(result).toHandoffTo('writer', { from: 'grow', times: 2 });
    expect(result.output).toEqual([{ text: 'a' }, { text: 'b' }]);
  });

  test('a tool as a step is a call, with its stub and within realTools', async () => {
    const execute = vi.fn();
    const team = ready(
      flow({ inputSchema: schema }).then(createStep(toolOf('send', { schema, outputSchema: z.any(), execute }))),
    );
    expect(await go(team, { tools: { send: () => 'stub' } })).toHaveUsedTool('send', {
      by: 'send',
      input: { q: 'Go' },
      output: 'stub',
    });
    expect(await messageOf(go(team, { realTools: false }))).toContain('does not allow');
    expect(execute).not.toHaveBeenCalled();
  });

  test('`state` fills the input and the state, and `run.state` is the last', async () => {
    const add = async ({ inputData, state, setState }) => {
      await setState({ total: state.total + inputData.a * inputData.b });
      return { isAdded: true };
    };
    const stateSchema = z.object({ total: z.number() });
    const team = ready(
      flow({ inputSchema: z.object({ a: z.number(), b: z.number() }), stateSchema }).then(
        step('add', add, { stateSchema }),
      ),
    );
    const result = await go(team, {}, { state: { a: 2, b: 3, total: 1 } });
    expect([result.state, result.output]).toEqual([{ total: 7 }, { isAdded: true }]);
    expect(await messageOf(go(team, {}, { state: { a: 2, c: 3 } }))).toContain('state.c is in neither');
    expect(await messageOf(go(team))).toContain('run(workflow, { state: { a, b } })');
    expect(await messageOf(go(team, { after: result }))).toContain('keeps no conversation');
  });

  test("a step's failure, and its agent's cap, are the run's", async () => {
    const broken = ready(
      flow()
        .then(step('fetch', () => Promise.reject(new TypeError('Down'))))
        .then(agentStep('writer')),
    );
    const failed = await go(broken, { throwOnError: false });
    expect([failed.outline(), failed.error.name]).toEqual(['Run failed\n  fetch\n    failed: "Down"', 'TypeError']);
    const capped = ready(flow().then(agentStep('analyst', { tools: { search }, maxSteps: 1 })));
    expect((await go(capped, { script: { analyst: [call('search')] } })).status).toBe('step-limit');
  });

  describe('suspending', () => {
    const script = { writer: ['Otters'] };
    const reviewed = () =>
      ready(
        flow()
          .then(agentStep('writer'))
          .then(review('review'))
          .then(step('publish', ({ inputData }) => inputData)),
      );

    test('`approve` resumes the step, in one trace', async () => {
      const approve = vi.fn(() => true);
      const result = await go(reviewed(), { script, approve });
      expect(approve.mock.calls[0][0].payload).toEqual({ question: 'review: Otters?' });
      expect(result.output).toEqual({ approved: true });
      expect(result.handoffs.map(({ to }) => to)).toEqual(['review', 'publish']);
      expect(result.outline({ approvals: true })).toContain(
        'review paused with { question: "review: Otters?" } (approval granted)',
      );
    });

    test('a later run resumes it, in as many ways as the test likes', async () => {
      const team = reviewed();
      const after = await go(team, { script });
      expect([after.status, after.interrupts]).toMatchObject([
        'interrupted',
        [{ name: 'review', payload: { question: 'review: Otters?' } }],
      ]);
      expect(after).not.toHandoffTo('publish');
      const results = await Promise.all(
        [false, { resume: 'Later' }].map((answer) => go(team, { after, approve: () => answer }, null)),
      );
      expect(results.map(({ state }) => state)).toEqual([{ approved: false }, 'Later']);
      for (const result of results) expect(result).toHaveRequestedApproval('review', { times: 1 });
    });

    test.each([
      [
        'parallel steps',
        () =>
          flow()
            .then(agentStep('writer'))
            .parallel([review('a'), review('b')]),
      ],
      [
        'a nested workflow',
        () =>
          flow()
            .then(agentStep('writer'))
            .then(
              flow({ id: 'inner', inputSchema: z.any() })
                .parallel([review('a'), review('b')])
                .commit(),
            ),
      ],
      [
        'the items of a list',
        () =>
          flow()
            .then(agentStep('writer'))
            .map(() => ['x', 'y'])
            .foreach(review('a'), { concurrency: 2 }),
      ],
    ])('each request of %s gets its own answer', async (_what, build) => {
      const team = ready(build());
      const after = await go(team, { script });
      const questions = after.interrupts.map(({ payload }) => payload.question);
      expect(new Set(questions).size).toBe(2);
      const approve = ({ payload }) => ({ resume: payload.question });
      for (const result of [await go(team, { script, approve }), await go(team, { after, approve }, null)]) {
        expect([result.status, Object.values(result.output)]).toEqual(['completed', questions]);
        expect(result).toHaveRequestedApproval(/^[ab]$/, { times: 2 });
      }
    });

    test("a request of a step's agent, on which Mastra would hang, stops the run", async () => {
      const team = ready(flow().then(agentStep('clerk', { tools: { search: { ...search, needsApproval: true } } })));
      expect(await messageOf(go(team, { script: { clerk: [call('search')] } }))).toContain('Mastra never ends a step');
    });

    test("a workflow that is an agent's tool asks through that agent", async () => {
      const team = mastra.build({ name: 'editor', workflows: { press: reviewed() } });
      const editor = [{ tool: 'workflow-press', input: { inputData: { prompt: 'Write' } } }, 'Done.'];
      const approve = vi.fn(() => true);
      const result = await go(team, { script: { ...script, editor }, approve });
      expect(await messageOf(go(team, { script: { editor }, realTools: false }))).toContain(
        'editor called workflow-press',
      );
      expect(approve.mock.calls).toMatchObject([[{ name: 'review', by: 'review' }]]);
      expect(result).toDelegateTo('writer', { from: 'editor', times: 1 });
      expect(result).toHandoffTo('publish', { from: 'review' });
      expect([result.status, result.text, result.state]).toEqual(['completed', 'Done.', undefined]);
    });
  });
});

test.each(['start', 'stream'])("a function returns what a workflow's %s() gives", async (method) => {
  const workflow = routed();
  const team = async (prompt) => (await workflow.createRun())[method]({ inputData: { prompt } });
  const result = await run(team, 'Go', { script: { triage: ['support'], support: ['Fixed.'] } });
  expect([result.output, result.state]).toEqual(Array(2).fill({ support: { text: 'Fixed.' } }));
  expect(result).toHandoffTo('support', { from: 'triage' });
  const failed = await run(team, 'Go', { script: { triage: [{ error: 'Down' }] }, throwOnError: false });
  expect(failed.outline()).toBe(lines('Run failed', '  triage', '    failed: "Down"'));
});

test('no step starts once the run is cut off', async () => {
  const [controller, next] = [new AbortController(), vi.fn()];
  const team = ready(
    flow()
      .then(step('first', () => controller.abort()))
      .then(step('second', next)),
  );
  expect((await run(team, 'Go', { signal: controller.signal, throwOnError: false })).status).toBe('aborted');
  await sleep(50);
  expect(next).not.toHaveBeenCalled();
});

test('an evented workflow stops the run', async () => {
  const team = createEventedWorkflow({ id: 'evented', inputSchema: Prompt }).then(agentStep('writer')).commit();
  expect(await messageOf(run(team, 'Go'))).toContain('An evented workflow');
});

test('coverage expects every branch, also behind a function', async () => {
  const workflow = routed();
  const handoffs = ['billing', 'support'].map((to) => ({ from: 'triage', to }));
  expect(describeTeam(workflow)).toMatchObject({ name: 'flow', agents: ['triage', 'billing', 'support'], handoffs });
  for (const team of [workflow, async (prompt) => (await workflow.createRun()).start({ inputData: { prompt } })]) {
    const result = await run(team, 'Go', { script: { triage: ['billing'], billing: [call('search'), 'Paid.'] } });
    const tally = new TeamTally(describeTeam(team));
    tally.count({ trace: traceOf(result), test: 1 });
    for (const list of ['handoffs', 'tools']) expect(tally.coverage[list].map(({ tests }) => tests)).toEqual([[1], []]);
  }
});

test('a step that threw and was retried is an error, and one that threw every time is listed once for each attempt', async () => {
  const flaky = (failures) => {
    const execute = () => (failures-- > 0 ? Promise.reject(new Error(`Down ${failures}`)) : 'Fetched');
    return ready(flow().then(step('fetch', execute, { retries: 1 })));
  };
  expect(await run(flaky(0), 'Go')).toHaveNoErrors();
  const [retried, failed] = [await run(flaky(1), 'Go'), await run(flaky(2), 'Go', { throwOnError: false })];
  expect(() => expect(retried).toHaveNoErrors()).toThrow('with 1 error:\n  fetch threw "Down 0", and was retried.');
  expect(() => expect(failed).toHaveNoErrors()).toThrow(
    'fetch threw "Down 1", and was retried.\n  fetch failed with "Down 0".',
  );
});
