import { execute, generate, pipe, swarm, user } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { generateText, streamText } from 'ai';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { checkLateWork } from '../../src/session/late-work.ts';
import { errorOf, fails, rejection, throws } from '../support/messages.ts';
import { member, ownModel, searchTool, supplyFromAsync } from '../support/teams.ts';

afterEach(() => vi.useRealTimers());

const planner = member('PlannerAgent', { output: z.object({ searches: z.array(z.string()) }) });
const researcher = member('ResearchAgent', { tools: { search: searchTool() } });
const writer = member('WriterAgent', { output: z.object({ report: z.string() }) });

async function research(query) {
  const plan = await generate(planner, query, {});
  const notes = await Promise.all(plan.output.searches.map(async (term) => (await execute(researcher, term, {})).text));
  return generate(writer, JSON.stringify(notes), {});
}

const researchScript = (slow) => ({
  PlannerAgent: [{ output: { searches: ['diet', 'sleep'] } }],
  ResearchAgent: ({ step, input }) =>
    step === 0 ? { tool: 'search', input: { q: input }, delay: input === slow ? 30 : 0 } : `Notes:${input}`,
  WriterAgent: [{ output: { report: 'Otters.' } }],
});

test('a planner, parallel researchers and a writer', async () => {
  const result = await run(research, 'Otters', { script: researchScript('diet') });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      planner_agent
        { searches: ["diet", "sleep"] }
        → research_agent (by code)
      in parallel:
        research_agent
          search({ q: "diet" }) = ["About diet."]
          "Notes:diet"
          → writer_agent (by code)
        research_agent
          search({ q: "sleep" }) = ["About sleep."]
          "Notes:sleep"
          → writer_agent (by code)
      writer_agent
        { report: "Otters." }
  `);
  expect(result.output).toEqual({ report: 'Otters.' });
  expect(result).toHandoffTo('ResearchAgent', { from: 'PlannerAgent', via: 'code', times: 2 });
  expect(result).toHandoffTo('WriterAgent', { from: 'ResearchAgent', times: 2 });
  expect(result).toHaveSentMessage({ to: 'WriterAgent', content: 'Notes:sleep' });

  const other = await run(research, 'Otters', { script: researchScript('sleep') });
  expect([other.outline(), other.toolCalls, other.handoffs]).toEqual([
    result.outline(),
    result.toolCalls,
    result.handoffs,
  ]);
  fails(other, (it) =>
    it.toFollowTrajectory([
      { tool: 'search', input: { q: 'diet' } },
      { tool: 'search', input: { q: 'sleep' } },
    ]),
  );
});

test('an agent that runs twice in a row does not hand off to itself', async () => {
  const twice = async (prompt) => (await generate(researcher, (await generate(researcher, prompt, {})).text, {})).text;
  const result = await run(twice, 'Go', { script: { ResearchAgent: ['One.', 'Two.'] } });
  expect([result.text, result.handoffs, result.metadata.totalAgentCalls]).toEqual(['Two.', [], 2]);
});

test.each([
  ['itself', (...stages) => pipe({ messages: [user('Go')] }, ...stages)],
  [
    'returned by a function',
    (...stages) =>
      (prompt) =>
        pipe({ messages: [user(prompt)] }, ...stages),
  ],
  [
    'called by a function',
    (...stages) =>
      (prompt) =>
        pipe({ messages: [user(prompt)] }, ...stages)(),
  ],
])('a pipe, %s', async (_name, build) => {
  const script = { drafter: ['Draft one.'], editor: ['Final.'] };
  const result = await run(build(member('drafter'), member('editor')), 'Go', { script });
  expect(result.outline()).toBe(
    'Run completed\n  drafter\n    "Draft one."\n    → editor (by code)\n  editor\n    "Final."',
  );
  expect(
    (
      await run(
        build(member('drafter'), member('editor'), () => 'Signed.'),
        'Go',
        { script },
      )
    ).text,
  ).toBe('Signed.');
});

test("a model error inside a pipe fails the run with the model's error", async () => {
  const error = new Error('Overloaded');
  const failure = await errorOf(
    run(pipe({ messages: [user('Go')] }, member('drafter')), 'Go', { script: { drafter: [{ error }] } }),
  );
  expect(failure.cause).toBe(error);
});

test('"No output generated" gives way to the model\'s error', async () => {
  const error = new Error('Overloaded');
  const failure = await errorOf(
    run(async (prompt) => (await execute(researcher, prompt, {})).text, 'Go', { script: { '*': [{ error }] } }),
  );
  expect(failure.cause).toBe(error);
});

test.each([
  ['a string', async () => 'Hi', { text: 'Hi', output: undefined }],
  ['a value', () => ({ text: 1 }), { text: '', output: { text: 1 } }],
  ['nothing', () => {}, { text: '', output: undefined }],
  ['a result', (prompt) => generate(researcher, prompt, {}), { text: 'Notes.', output: undefined }],
  ['a stream result', (prompt) => execute(researcher, prompt, {}), { text: 'Notes.', output: undefined }],
  ['a text stream', async (prompt) => (await execute(researcher, prompt, {})).textStream, { text: 'Notes.' }],
  ['a UI stream', async (prompt) => (await execute(researcher, prompt, {})).toUIMessageStream(), { text: 'Notes.' }],
  ['a structured stream', (prompt) => execute(writer, prompt, {}), { output: { report: 'R' } }],
  ['a stream of other values', () => ReadableStream.from([1, 2]), { text: '', output: [1, 2] }],
])('a function that returns %s', async (_name, team, expected) => {
  const script = { ResearchAgent: ['Notes.'], WriterAgent: [{ output: { report: 'R' } }] };
  expect(await run(team, 'Go', { script, leftover: 'allow' })).toMatchObject(expected);
});

test('a function that returns a swarm', async () => {
  const team = (prompt) => swarm(researcher, prompt, {});
  const options = { script: { ResearchAgent: ['Notes.'] } };
  if (!Array.fromAsync)
    expect((await rejection(run(team, 'Go', options))).text).toContain(
      'Array.fromAsync, which Node.js has from version 22',
    );
  expect((await run(team, 'Go', options).finally(supplyFromAsync())).text).toBe('Notes.');
});

test('the function gets the prompt, a copy of the context and a signal', async () => {
  const context = { seen: [] };
  const result = await run(
    (prompt, info) => void info.context.seen.push(prompt, info.signal.aborted),
    [{ role: 'user', content: 'Hi' }],
    { context },
  );
  expect([context.seen, result.context.seen]).toEqual([[], [[{ role: 'user', content: 'Hi' }], false]]);
});

test('an error that the function catches is still an error, and its fallback a handoff', async () => {
  const team = (prompt) => generate(member('primary'), prompt, {}).catch(() => generate(member('backup'), prompt, {}));
  const result = await run(team, 'Go', { script: { primary: [{ error: 'Down' }], backup: ['Here.'] } });
  expect(result).toHandoffTo('backup', { from: 'primary' });
  expect(fails(result, (it) => it.toHaveNoErrors())).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 1 error:
      primary's model failed with "Down".

    Run completed in 2 steps
        primary
      >   failed: "Down"
          → backup (by code)
        backup
          "Here."
  `);
});

test("a cap is the run's status, though the function goes on", async () => {
  const team = async (prompt) => generate(member('closer'), (await generate(researcher, prompt, {})).text, {});
  const result = await run(team, 'Go', {
    script: { ResearchAgent: () => ({ tool: 'search', input: { q: 'a' } }), closer: ['Done.'] },
  });
  expect(result.status).toBe('step-limit');
});

test('agents that answer in parallel have no last one', async () => {
  const team = (prompt) =>
    Promise.all(['left', 'right'].map((name) => generate(member(name), prompt, {}))).then(() => 'Both.');
  expect(
    throws(await run(team, 'Go', { script: { '*': ['Me.'] } }), (it) => it.toBeAnsweredBy('left')),
  ).toMatchInlineSnapshot(`
    expect(run).toBeAnsweredBy("left")

    left, right answered in parallel, so none of them was last. Use toHaveInvolvedAgents.

    Run completed in 2 steps
        in parallel:
      >   left
            "Me."
      >   right
            "Me."
        returned "Both."
  `);
});

test('an agent that the function does not wait for is unfinished, and reaches no model later', async () => {
  let late;
  const team = (prompt) => {
    late = new Promise((resolve) => setTimeout(resolve, 5)).then(() => generate(member('straggler'), prompt, {}));
    return Promise.race(['quick', 'slow'].map((name) => generate(member(name), prompt, {})));
  };
  const result = await run(team, 'Go', { script: { quick: ['First.'], slow: [{ text: 'Second.', delay: 60_000 }] } });
  expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain('slow never finished');
  expect((await errorOf(late)).message).toContain('straggler called its model after its run had ended');
  expect(checkLateWork).toThrow('straggler called its model after its run had ended');
  expect(result.metadata.agentsInvolved).toEqual(['quick', 'slow']);
});

test('bare AI SDK calls are traced, by their functionId where they have one', async () => {
  const team = async (prompt) => {
    await generateText({ model: ownModel('Plan.'), prompt, experimental_telemetry: { functionId: 'planner' } });
    return streamText({ model: ownModel('Done.'), prompt });
  };
  const result = await run(team, 'Go');
  expect(result.outline()).toBe('Run completed\n  planner\n    "Plan."\n    → agent (by code)\n  agent\n    "Done."');
  expect(result.tokens.total).toBe(30);
});

test("under fake timers, the timeout explains why the app's own execute() hangs", async () => {
  await run(research, 'Otters', { script: researchScript() });
  vi.useFakeTimers();
  const message = await rejection(
    run((prompt) => execute(researcher, prompt, {}), 'Go', { script: { '*': ['Two words'] }, timeout: 500 }),
  );
  expect(message).toMatchInlineSnapshot(`
    RunError: The run timed out after 500 ms while research_agent was running.

    Fake timers are on, so whatever waits for a timer inside the team waits until the test advances them.

    @deepagents/agent's execute(), which swarm() and pipe() use, sleeps 10 ms for each word unless it is given a \`transform\`. Under fake timers that sleep never ends: use real timers, or let them advance by themselves.

    Run timed out after 1 step
      > research_agent
          "Two words"
          unfinished
  `);
});
