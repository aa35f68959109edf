// Each client meets each habit of compatible servers, live and replayed. The trace must show what the tools' own logs
// show, a clean run must have no error and a broken one must have one, and the cost must be the provider's.
import { costOf, run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { cassettePath } from '../support/model-server.ts';
import { clients, officialClient } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { call, schema } from './common.ts';
import { formatWith, HABITS, USUAL_USD } from './habits.ts';
import { questionsOn } from './questions.ts';
import { World } from './world.ts';

const ANSWER = 'Both are in stock.';

/** A loop that leaves it to its server what the calls were, so that it can run them whatever the server's habit. */
const byHand =
  (url, { instructions, tools }, isStream, calls) =>
  async (prompt) => {
    const messages = [
      { role: 'system', content: instructions },
      { role: 'user', content: prompt },
    ];
    const ask = async () => {
      const offered = [{ type: 'function', function: { name: 'stock' } }];
      const body = { model: 'gpt-4.1', messages, tools: offered, stream: isStream };
      const reply = await officialClient(url).chat.completions.create(body);
      if (isStream) for await (const _ of reply);
    };
    await ask();
    const ids = calls.map((_, index) => `call_r1_${index}`);
    const tool_calls = calls.map(({ tool: name, input }, index) => ({
      id: ids[index],
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }));
    messages.push({ role: 'assistant', tool_calls });
    for (const [index, content] of (await Promise.all(calls.map(({ input }) => tools.stock.execute(input)))).entries())
      messages.push({ role: 'tool', tool_call_id: ids[index], content });
    await ask();
    return ANSWER;
  };

const APPS = [
  { name: 'a hand-written loop', teamAt: byHand },
  ...clients
    .filter(({ name }) => /^(openai chat in|ChatOpenAI in)/.test(name))
    .map(({ name, framework, modelAt }) => ({
      name,
      teamAt: (url, app) => framework.build({ name: 'main', model: modelAt(url), ...app }),
    })),
];
const CASES = Object.entries(HABITS).flatMap(([title, habit]) =>
  [...(habit.body ? [false] : []), true].map((isStream) => ({ title, habit, isStream })),
);

describe.each(APPS)('$name', ({ teamAt }) => {
  test.for(CASES)('$title, streamed: $isStream', async ({ habit, isStream }) => {
    let world;
    const { url } = await serve((request, response) => world.respond(request, response));
    const path = cassettePath();
    const attempt = async (record) => {
      world = new World(url, 'chat', { chat: formatWith(habit) });
      const calls = [call('stock', 'apples'), call('stock', 'pears')];
      world.plan('main', calls, ANSWER);
      const app = {
        instructions: world.instructions('main'),
        tools: { stock: { schema, execute: world.body('stock') } },
      };
      const options = { mode: isStream ? 'stream' : 'generate', throwOnError: false, cassette: { path, record } };
      return { world, result: await run(teamAt(url, app, isStream, calls), 'Go', options) };
    };

    const live = await attempt('all');
    // A client that cannot read a habit fails, and then no other question matters.
    if (live.result.status !== 'completed') {
      expect(teamAt, 'The loop reads every habit').not.toBe(byHand);
      return expect(live.result).not.toHaveNoErrors();
    }
    for (const { result, world: tools } of [live, await attempt('none')]) {
      const provider = live.world;
      if (teamAt === byHand) {
        expect(result.toolCalls.map(({ input, output }) => [input, output])).toEqual(
          tools.bodies.map(({ input, output }) => [input, output]),
        );
        expect(result.steps.at(-1).text).toBe(habit === HABITS['a refusal'] ? '' : ANSWER);
        expect(result.tokens.total).toBe(provider.tokens);
      } else for (const question of questionsOn(result, { provider, tools })) question();
      expect(costOf(result).usd).toBeCloseTo(provider.requests.length * (habit.usd ?? USUAL_USD), 10);

      const judge = () => expect(result).toHaveNoErrors();
      // A client may turn a habit into calls that it then refuses. A loop's results do not say whether a tool threw.
      if (habit.isBroken) expect(judge).toThrow("'s reply ");
      else if (teamAt === byHand) expect(judge).toThrow('does not say whether the tool threw');
      else if (tools.bodies.length === 2) judge();
      else expect(judge).toThrow('The run completed, but with');
    }
  });
});
