import { run, toScript } from 'agent-matchers';
import { explore } from 'agent-matchers/explore';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { deepAgent, langChainAgent, swarm } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { forAll, scale, seed, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const Order = z.object({ id: z.string() });

/** The paths of one agent, counted from what the options mean. It knows nothing of the search. */
function pathsOf({ inputs, answers, steps, parallel, faults }) {
  if (steps === 0) return 1;
  const singles = inputs.reduce(
    (sum, count) => sum + count * (faults.includes('tool') ? 2 : 1) + Number(faults.includes('input')),
    0,
  );
  const endings = answers + Number(faults.includes('model'));
  return (
    endings +
    (singles + (parallel ? singles ** 2 : 0)) * pathsOf({ inputs, answers, steps: steps - 1, parallel, faults })
  );
}

test('`complete` agrees with a count of the paths', async () => {
  const spaces = fc.record({
    inputs: fc.array(fc.integer({ min: 1, max: 2 }), { maxLength: 2 }),
    answers: fc.integer({ min: 1, max: 2 }),
    steps: fc.integer({ min: 1, max: 3 }),
    parallel: fc.boolean(),
    faults: fc.subarray(['tool', 'model', 'input']),
    runs: fc.constantFrom(-1, 0, 0, 5),
  });
  await forAll(
    spaces.filter((space) => pathsOf(space) <= 70),
    { cases: 25, reaches: ['complete', 'too few runs'] },
    async (space, reach) => {
      const paths = pathsOf(space);
      const runs = Math.max(paths + space.runs, 1);
      const listOf = (length, make) => Array.from({ length }, (_, index) => make(String(index)));
      const inputs = Object.fromEntries(
        space.inputs.map((count, index) => [`tool${index}`, listOf(count, (id) => ({ id }))]),
      );
      const tools = Object.fromEntries(
        Object.keys(inputs).map((name) => [name, { schema: Order, execute: () => 'OK' }]),
      );
      const outlines = new Set();
      const { steps, parallel, faults } = space;
      const options = {
        runs,
        steps,
        parallel,
        faults,
        inputs,
        answers: { clerk: listOf(space.answers, String) },
        realTools: true,
      };
      const found = await explore(
        aiSdk.build({ name: 'clerk', tools }),
        'Go',
        (result) => void outlines.add(result.outline()),
        options,
      );
      expect(found).toMatchObject({ runs: Math.min(runs, paths), complete: runs >= paths });
      expect(outlines.size).toBe(found.runs);
      reach(found.complete ? 'complete' : 'too few runs');
    },
  );
});

test.each([aiSdk, deepAgentsAgent, langChainAgent, deepAgent, swarm, openAiAgents])(
  'toScript of any run gives the same outline again: $name',
  async (framework) => {
    const tools = {
      find: { schema: z.object({ id: z.string(), count: z.int().default(1) }), execute: (input) => input },
      fail: { schema: Order, execute: ({ id }) => Promise.reject(new Error(`No ${id}`)) },
    };
    const handoffs = framework.hasHandoffs ? [{ name: 'writer', tools }] : [];
    const team = framework.build({ name: 'lead', tools, handoffs, subAgents: [{ name: 'expert', tools }] });
    const rule = async (result) => {
      for (const results of [false, true]) {
        const script = toScript(JSON.parse(JSON.stringify(result)), { results });
        expect((await run(team, 'Find 7', { script, throwOnError: false, leftover: 'allow' })).outline()).toBe(
          result.outline(),
        );
      }
    };
    const runs = Math.ceil(10 * scale);
    expect(
      (await explore(team, 'Find 7', rule, { realTools: true, faults: ['input', 'model'], steps: 5, runs, seed })).runs,
    ).toBe(runs);
  },
);
