import { run } from 'agent-matchers';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { deepAgent, langChainAgent, swarm } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { modelServer } from '../support/model-server.ts';
import { clients } from '../support/providers.ts';
import { AGENTS, Cast, eventsOfPlan, everyPlanIn, plansFor, TOOLS, waits } from './plans.ts';
import { forAll, outcomeOf, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();
const verdictOf = async (assert) => (await outcomeOf(assert)).verdict;

function expectAgreement(result, log) {
  const steps = log.filter(({ kind }) => kind === 'step');
  const tools = log.filter(({ kind }) => kind === 'tool');
  const started = (agent, task) => steps.some((step) => step.agent === agent && step.task === task);
  const own = result.toolCalls.filter(({ name }) => TOOLS.includes(name));

  expect(
    sorted(
      own
        .filter(({ status }) => status !== 'rejected')
        .map(({ name, by, input, status, output, error }) => [name, by, input, status, output, error?.message]),
    ),
  ).toEqual(
    sorted(tools.map(({ name, by, input, status, output, error }) => [name, by, input, status, output, error])),
  );
  expect(sorted(own.filter(({ status }) => status === 'rejected').map(({ by, input }) => [by, input.id]))).toEqual(
    sorted(steps.flatMap(({ agent, calls }) => calls.filter(({ invalid }) => invalid).map(({ id }) => [agent, id]))),
  );
  expect(
    sorted(result.steps.map(({ agent, text, requested, error }) => [agent, text, requested.length, Boolean(error)])),
  ).toEqual(
    sorted(steps.map(({ agent, text = '', calls, handoff, fails }) => [agent, text, calls.length + +!!handoff, fails])),
  );
  expect(result.handoffs).toEqual(
    steps
      .filter(({ handoff, task }) => started(handoff, task))
      .map(({ agent, handoff }) => ({ from: agent, to: handoff, via: 'model' })),
  );
  const answerTo = (task) => steps.find((step) => step.task === task && step.text)?.text;
  expect(sorted(result.delegations.map(({ from, to, input, output }) => [from, to, input, output]))).toEqual(
    sorted(
      steps.flatMap(({ agent, calls }) =>
        calls
          .filter(({ sub }) => sub && started(sub.agent, sub.task))
          .map(({ sub }) => [agent, sub.agent, sub.task, answerTo(sub.task)]),
      ),
    ),
  );
  // A plan numbers its calls in the order in which they are requested.
  const ids = own.map(({ input }) => input.id);
  expect(ids).toEqual(ids.toSorted((a, b) => a - b));
  expect(result.tokens.total).toBe(15 * steps.filter(({ fails }) => !fails).length);
  expect(result.status).toBe(answerTo('task-0') ? 'completed' : 'failed');
  if (answerTo('task-0')) expect(result.text).toBe(answerTo('task-0'));
}

/** Questions, each with the answer that the log or the plan gives. */
function questionsOn(plan, log, pairs) {
  const steps = log.filter(({ kind }) => kind === 'step');
  const tools = log.filter(({ kind }) => kind === 'tool');
  const answer = steps.find(({ task, text }) => task === 'task-0' && text);
  const hadError = log.some(({ fails, error, calls }) => fails || error || calls?.some(({ invalid }) => invalid));
  const ran = eventsOfPlan(plan).filter(({ input }) => tools.some((tool) => tool.input.id === input?.id));
  const entryOf = ({ tool, input }) => ({ tool, input });
  return [
    ['toHaveNoErrors', [], !hadError],
    ['toFinishWithin', [{ steps: steps.length }], Boolean(answer)],
    ...(steps.length > 1 ? [['toFinishWithin', [{ steps: steps.length - 1 }], false]] : []),
    ...(answer ? [['toBeAnsweredBy', [answer.agent], true]] : []),
    ...AGENTS.map((name) => ['toHaveInvolvedAgents', [[new RegExp(name)]], steps.some(({ agent }) => agent === name)]),
    ...TOOLS.map((name) => [
      'toHaveUsedTool',
      [name, { by: 'lead' }],
      tools.some((tool) => tool.name === name && tool.by === 'lead'),
    ]),
    ...(ran.length > 0 ? pairs : [])
      .map((pair) => pair.map((index) => ran[index % ran.length]))
      .map(([a, b]) => ['toFollowTrajectory', [[entryOf(a), entryOf(b)]], b.after.has(a)]),
  ];
}

const call = (id, more) => ({ id, tool: 'search', q: 'a', ...more });
const helper = (id, agent, turns) => ({ id, sub: { agent, task: `task-${id}`, turns } });

/** A few random plans may lack a shape, whatever the seed. This one has them all. */
const fullPlanFor = ({ hasHandoffs }) => ({
  agent: 'lead',
  task: 'task-0',
  turns: [
    [helper(1, 'analyst', [[call(2), call(3)]]), helper(4, 'analyst', [[call(5)]]), call(6)],
    [call(7, { fails: true })],
  ],
  ...(hasHandoffs && { next: { agent: 'closer', task: 'task-0', turns: [] }, alongside: false }),
});

describe.each([deepAgentsAgent, aiSdk, langChainAgent, deepAgent, swarm, openAiAgents])('$name', (framework) => {
  const { modelAt } = clients.find((client) => client.framework === (framework === swarm ? langChainAgent : framework));
  const mode = fc.constantFrom('generate', 'stream');
  const casesWith = (isScripted) =>
    fc.record({
      // Without a script, @deepagents/agent asks the model to repair an invalid call, which no plan foresees.
      plan: plansFor(framework, isScripted || framework !== deepAgentsAgent),
      modes: fc.tuple(mode, mode),
      waits,
      pairs: fc.noBias(fc.array(fc.tuple(fc.nat(50), fc.nat(50)), { minLength: 8, maxLength: 8 })),
    });
  const example = {
    plan: fullPlanFor(framework),
    modes: ['generate', 'stream'],
    waits: [0, 0, 12, 0, 0, 0, 12],
    pairs: [
      [0, 1],
      [0, 4],
    ],
  };

  test.each([
    ['a script', 3],
    ['its own models', 1],
  ])('with %s, the trace agrees with the log, whatever is slow', async (source, count) => {
    const cast = new Cast(framework);
    const isScripted = source === 'a script';
    const team = cast.build(isScripted ? undefined : modelAt((await modelServer(cast.brain)).url));
    const reaches = [
      ...['toFollowTrajectory', 'toHaveInvolvedAgents'].flatMap((name) => [`${name} pass`, `${name} fail`]),
      ...['a failing tool', 'parallel sub-agents', ...(isScripted ? ['another order'] : [])],
      ...(framework.hasHandoffs ? ['a handoff'] : []),
    ];

    await forAll(
      casesWith(isScripted),
      { cases: count, reaches, examples: [example] },
      async ({ plan, modes, waits, pairs }, reach) => {
        const seen = [];
        for (const [index, mode] of modes.entries()) {
          cast.begin(plan, index === 0 ? [0] : waits);
          const result = await run(team, 'task-0', {
            mode,
            throwOnError: false,
            ...(isScripted && { script: cast.script }),
          });
          expectAgreement(result, cast.log);
          for (const [name, args, holds] of questionsOn(plan, cast.log, pairs)) {
            const verdict = await verdictOf(() => expect(result)[name](...args));
            expect([name, args, verdict]).toEqual([name, args, holds ? 'pass' : 'fail']);
            reach(`${name} ${verdict}`);
          }
          const loops = await verdictOf(() => expect(result).toHaveNoLoops({ limit: 1 }));
          const { toolCalls, delegations, steps } = result;
          seen.push({
            order: JSON.stringify(cast.log),
            same: [
              result.outline(),
              loops,
              toolCalls.map(({ input }) => input),
              delegations,
              steps.map(({ text }) => text),
            ],
          });
          reach('a handoff', result.handoffs.length > 0);
          reach(
            'a failing tool',
            cast.log.some(({ error }) => error),
          );
        }
        expect(seen[1].same).toEqual(seen[0].same);
        reach('another order', seen[0].order !== seen[1].order);
        const turns = everyPlanIn(plan).flatMap((inner) => inner.turns);
        reach(
          'parallel sub-agents',
          turns.some((calls) => calls.filter(({ sub }) => sub).length > 1),
        );
      },
    );
  });
});

// What such a call gets done depends on timing, so the plans for createDeepAgent have no error beside a parallel call.
test("a call that is cut off by its neighbour's error is unfinished, since it threw nothing", async () => {
  const schema = z.object({});
  const tools = {
    slow: { schema, execute: () => new Promise(() => {}) },
    broken: { schema, execute: () => Promise.reject(new Error('Broke')) },
  };
  const script = { lead: [[{ tool: 'slow' }, { tool: 'broken' }]] };
  const result = await run(deepAgent.build({ name: 'lead', tools }), 'Go', { script, throwOnError: false });
  expect(result.toolCalls.map(({ status }) => status)).toEqual(['unfinished', 'error']);
});
