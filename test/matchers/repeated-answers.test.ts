import { HumanMessage } from '@langchain/core/messages';
import { MessagesAnnotation, Send, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { Agent, run as runAgent } from '@openai/agents';
import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { createAgent } from 'langchain';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes } from '../support/messages.ts';
import { plainRun } from '../support/runs.ts';
import { looseTool, unreachableModel } from '../support/teams.ts';
import { gist, graphOf, saying, upTo, why } from './support.ts';

const noLoops = (options) => (it) => it.toHaveNoLoops(options);
const model = new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'none' });
const always = (answer) => ({ script: { '*': typeof answer === 'function' ? answer : () => answer } });
const forever = (node) => graphOf({ writer: node }, [['writer', 'writer']]).withConfig({ recursionLimit: 5 });
const clerk = (id = 'clerk', tools = {}) => new ToolLoopAgent({ id, model: unreachableModel(), tools });
const inTurn = (count, act) => async () => {
  for (const index of upTo(count)) await act(index);
  return 'Done.';
};

test.each([
  ['a fixed prompt', async () => ({ messages: [await model.invoke('Write')] })],
  ['a history that grows by its answer', async ({ messages }) => ({ messages: [await model.invoke(messages)] })],
  ['a prompt, and keeps nothing', async () => (await model.invoke('Write')) && {}],
  [
    'a history that also grows by one request',
    async ({ messages }) => {
      const request = new HumanMessage('Improve it');
      return { messages: [request, await model.invoke([...messages, request])] };
    },
  ],
])('a node that follows itself with %s is a loop', async (_how, node) => {
  expect(gist(fails(await run(forever(node), 'Go', always('Draft.')), noLoops()))).toEqual([
    'writer ran 5 times with the same prompt and answer.\nThe limit is 2.',
    ...upTo(5).map(() => 'writer'),
  ]);
});

test('a node whose answer or prompt changes is no loop', async () => {
  let count = 0;
  const writing = async ({ messages }) => ({ messages: [await model.invoke(messages)] });
  passes(
    await run(
      forever(writing),
      'Go',
      always(() => `Draft ${count++}.`),
    ),
    noLoops(),
  );
  const checking = async ({ messages }) => ({ messages: [await model.invoke(`Check item ${messages.length}`)] });
  passes(await run(forever(checking), 'Go', always('Fine.')), noLoops());
});

test('a node without a model is a loop if it says the same, or is silent up to the limit', async () => {
  expect(why(fails(await run(forever(saying('Again.')), 'Go'), noLoops()))).toContain(
    'writer ran 4 times in a row with the same answer.',
  );
  expect(
    why(
      fails(
        await run(
          forever(() => ({})),
          'Go',
        ),
        noLoops(),
      ),
    ),
  ).toContain('writer ran 4 times in a row, until the step limit.');
  let count = 0;
  passes(
    await run(
      forever(() => saying(`Page ${count++}.`)()),
      'Go',
    ),
    noLoops(),
  );
  count = 0;
  passes(
    await run(graphOf({ counter: () => ({}) }, [['counter', () => (++count < 5 ? 'counter' : '__end__')]]), 'Go'),
    noLoops(),
  );
  const saver = graphOf({ saver: saying('Saved.') }, []);
  passes(
    await run(
      inTurn(4, (index) => saver.invoke({ messages: [`Item ${index}`] })),
      'Go',
    ),
    noLoops(),
  );
});

test.each([
  ['the AI SDK', (prompt) => clerk().generate({ prompt })],
  ['OpenAI Agents', (prompt) => runAgent(new Agent({ name: 'clerk' }), prompt)],
  ['LangChain', (prompt) => model.invoke(prompt)],
])('code that asks %s the same again and again is a loop, and a vote is none', async (_framework, ask) => {
  const thrice = await run(
    inTurn(3, () => ask('Ready?')),
    'Go',
    always('No.'),
  );
  expect(why(fails(thrice, noLoops()))).toContain('ran 3 times with the same prompt and answer.');
  passes(thrice, noLoops({ limit: 3 }));
  passes(
    await run(
      inTurn(3, (index) => ask(`Is ${index} ready?`)),
      'Go',
      always('No.'),
    ),
    noLoops(),
  );
  const vote = () => Promise.all(upTo(4).map(() => ask('Ready?')));
  passes(await run(inTurn(1, vote), 'Go', always('No.')), noLoops({ limit: 1 }));
  fails(await run(inTurn(3, vote), 'Go', always('No.')), noLoops());
});

test("a graph's fan-out is a vote, and one node's own retries are a loop", async () => {
  const voting = new StateGraph(MessagesAnnotation)
    .addNode('voter', async () => ({ messages: [await model.invoke('Ready?')] }))
    .addConditionalEdges('__start__', () => upTo(4).map(() => new Send('voter', {})))
    .compile();
  passes(await run(voting, 'Go', always('No.')), noLoops({ limit: 1 }));
  const retrying = async () => (await inTurn(3, () => model.invoke('Ready?'))()) && {};
  fails(await run(graphOf({ retrying }, []), 'Go', always('No.')), noLoops());
});

test('new work in between is progress, and so is a call of an ignored tool', async () => {
  const screening = inTurn(4, async (index) => {
    await clerk('guard').generate({ prompt: 'Is the user allowed in?' });
    await clerk('guard').generate({ prompt: `Describe item ${index}` });
  });
  passes(await run(screening, 'Go', always('Yes.')), noLoops());

  const polling = inTurn(4, () => clerk('clerk', { poll: looseTool(() => 'busy') }).generate({ prompt: 'Ready?' }));
  const result = await run(
    polling,
    'Go',
    always(({ messages }) => (messages.at(-1).role === 'tool' ? 'No.' : { tool: 'poll' })),
  );
  passes(result, noLoops({ ignore: ['poll'] }));
  expect(why(fails(result, noLoops()))).toBe(
    'clerk called poll 4 times with the same input and result.\nThe limit is 2.',
  );
});

test('new work in a parallel branch hides no loop', async () => {
  const stuck = inTurn(3, () => clerk('stuck').generate({ prompt: 'Ready?' }));
  const busy = inTurn(3, (index) => clerk('busy').generate({ prompt: `Item ${index}` }));
  const lead = clerk('lead', { stuck: looseTool(stuck), busy: looseTool(busy) });
  const script = { lead: [[{ tool: 'stuck' }, { tool: 'busy' }], 'Done.'], '*': () => 'No.' };
  expect(why(fails(await run(lead, 'Go', { script }), noLoops()))).toContain('stuck ran 3 times');
});

test("a plain system's agent is a loop if it reports the same input and answer", async () => {
  const asking = (inputOf) =>
    plainRun((on) => {
      for (const index of upTo(3)) {
        on.onAgentStart('clerk', inputOf(index));
        on.onAgentEnd('clerk', 'No.');
      }
    });
  fails(await asking(() => 'Ready?'), noLoops());
  passes(await asking((index) => `Is ${index} ready?`), noLoops());
});

test.each([
  ['the AI SDK', (url) => clerk().generate({ messages: [{ role: 'user', content: [{ type: 'image', image: url }] }] })],
  [
    'OpenAI Agents',
    (url) => runAgent(new Agent({ name: 'clerk' }), [{ role: 'user', content: [{ type: 'input_image', image: url }] }]),
  ],
  ['LangChain', (url) => model.invoke([new HumanMessage({ content: [{ type: 'image_url', image_url: { url } }] })])],
])('on %s, another picture is another prompt', async (_framework, show) => {
  const picture = (index) => `data:image/png;base64,${btoa(`picture ${index}`)}`;
  passes(
    await run(
      inTurn(3, (index) => show(picture(index))),
      'Go',
      always('An otter.'),
    ),
    noLoops(),
  );
  fails(
    await run(
      inTurn(3, () => show(picture(0))),
      'Go',
      always('An otter.'),
    ),
    noLoops(),
  );
});

test.each(['jsonSchema', 'functionCalling'])('a structured answer by %s repeats too', async (method) => {
  const judge = model.withStructuredOutput(z.object({ score: z.number() }), { method });
  const judging = forever(async () => (await judge.invoke('Grade it')) && {});
  let score = 0;
  fails(await run(judging, 'Go', always({ output: { score } })), noLoops());
  passes(
    await run(
      judging,
      'Go',
      always(() => ({ output: { score: score++ } })),
    ),
    noLoops(),
  );
});

test('so does an agent that is a node, and one to which code gives its own answers back', async () => {
  fails(await run(forever(createAgent({ name: 'writer', model }).graph), 'Go', always('Draft.')), noLoops());
  const messages = [{ role: 'user', content: 'Write' }];
  const chatting = inTurn(3, async () => messages.push(...(await clerk().generate({ messages })).response.messages));
  fails(await run(chatting, 'Go', always('Draft.')), noLoops());
  let history = 'Write';
  const asking = inTurn(3, async () => {
    ({ history } = await runAgent(new Agent({ name: 'clerk' }), history));
  });
  fails(await run(asking, 'Go', always('Draft.')), noLoops());
});
