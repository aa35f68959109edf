import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { converse, run } from 'agent-matchers';
import { generateText } from 'ai';
import { describe, expect, test } from 'vitest';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { CHATS, loop } from '../loops/clients.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
import { officialClient } from '../support/providers.ts';
import { contentRun, plainRun, soloRun } from '../support/runs.ts';
import { serve } from '../support/server.ts';
import { looseTool, ownModel } from '../support/teams.ts';

const clerk = { instructions: 'You look things up.', tools: { find: () => 'Found.' } };
const looping = (prompt) => loop(CHATS['Chat Completions']('http://127.0.0.1:9'), clerk, prompt);
const finding = [{ tool: 'find', input: { q: 'a' } }, 'Done.'];

test('a run in which everything was seen has no gaps', async () => {
  expect((await contentRun()).gaps).toEqual([]);
  expect((await run(() => 'No model.', 'Go', { script: {} })).gaps).toEqual([]);
  expect((await run((prompt) => generateText({ model: ownModel('Hi'), prompt }), 'Go')).gaps).toEqual([]);
});

test('each gap says what it affects, where and why, also in the JSON', async () => {
  const result = await run(looping, 'Go', { script: { agent: [finding[0], ...finding] } });
  expect(result.gaps).toEqual([
    { about: 'approvals (calls to find)', reason: expect.stringContaining('may have asked a human') },
    { about: 'outcomes, errors (calls to find)', reason: expect.stringContaining('Assert on its `output`') },
    { about: 'agents (agent)', reason: expect.stringContaining('Pass `agents` to run()') },
  ]);
  expect(JSON.parse(JSON.stringify(result)).gaps).toEqual(result.gaps);
  throws(result, (it) => it.toHaveNoErrors(), result.gaps[1].reason);
});

test("a reply without usage is a gap, and a script's turn without it is none", async () => {
  const { url } = await serve(() => ({ choices: [{ finish_reason: 'stop', message: { content: 'Hi' } }] }));
  const live = await run((prompt) => loop(CHATS['Chat Completions'](url), clerk, prompt), 'Go', {
    agents: { clerk: 'look' },
  });
  expect(live.gaps).toEqual([{ about: 'tokens (steps of clerk)', reason: expect.stringContaining('no tokens') }]);
  throws(live, (it) => it.toFinishWithin({ tokens: 9 }), live.gaps[0].reason);
  throws(await soloRun([]), (it) => it.toFinishWithin({ tokens: 9 }), 'In a script, give every turn');
});

test('a conversation has the gaps of its turns, each cause once', async () => {
  const chat = await converse((messages) => looping(messages.at(-1).content), ['Hi', 'Again'], {
    agents: { clerk: 'look' },
    script: { clerk: [...finding, ...finding] },
  });
  expect(chat.gaps).toEqual(chat.turns[1].gaps);
  expect(chat.gaps).toHaveLength(2);
  throws(chat, (it) => it.toHaveUsedTool('find', { status: 'ok', times: 2 }), 'whether the tool threw');
});

test('a failure lists the gaps that bear on its question, and no others', async () => {
  const result = await plainRun((on) => {
    on.onAgentStart('clerk');
    on.onToolUse('clerk', 'find', { q: 'a' });
    on.onAgentEnd('clerk', 'Done.');
  });
  expect(fails(result, (it) => it.toHaveUsedTool('find', { status: 'ok', times: 2 })).text).toContain(
    '\n\nNot observed: The system never reported its outcome',
  );
  expect(fails(result, (it) => it.toHaveUsedTool('save')).text).not.toContain('Not observed');
});

test('a call that may not have run decides a budget only at its limit', async () => {
  const askOnce = (prompt) => {
    const chat = CHATS['Chat Completions']('http://127.0.0.1:9');
    chat.say(prompt);
    return chat.ask(clerk.instructions, ['find']);
  };
  const result = await run(askOnce, 'Go', { script: { agent: [finding[0]] } });
  passes(result, (it) => it.toFinishWithin({ toolCalls: 1 }));
  throws(result, (it) => it.toFinishWithin({ toolCalls: 0 }), 'how many tool calls ran');
  throws(result, (it) => it.toHaveNoErrors(), 'without a tool that could be observed');
});

test('a run that did not complete misses any budget, whatever it spent', async () => {
  const result = await run(
    async (prompt) => {
      await looping(prompt);
      throw new Error('Broken');
    },
    'Go',
    { script: { agent: finding }, throwOnError: false },
  );
  expect(fails(result, (it) => it.toFinishWithin({ tokens: 9 })).text).toContain('did not complete: it failed');
});

test('a pattern for the caller may fit an agent without a name', async () => {
  const writer = aiSdk.build({ name: 'writer' });
  const result = await run(async (prompt) => aiSdk.ask(writer, await looping(prompt)), 'Go', {
    script: { agent: finding, writer: ['Done.'] },
  });
  throws(result, (it) => it.toHaveUsedTool('find', { by: /writer|clerk/ }), "its agent's name is unknown");
  throws(result, (it) => it.toHandoffTo('writer', { from: /writer|clerk/ }), "its agent's name is unknown");
  fails(result, (it) => it.toHaveUsedTool('find', { by: 'writer' }));
  passes(result, (it) => it.toHaveInvolvedAgents(['agent', 'writer'], { exact: true }));
});

test("a graph's node that holds several conversations may hide agents from `exact`", async () => {
  const graphWith = (desk) => new StateGraph(MessagesAnnotation).addNode('desk', desk).addEdge(START, 'desk').compile();
  const asking = (prompts) => {
    const desk = async () => {
      for (const prompt of prompts) await looping(prompt);
      return {};
    };
    return run(graphWith(desk), 'Go', { script: { desk: () => 'Done.' } });
  };
  for (const assert of [
    (it) => it.toHaveInvolvedAgents(['desk'], { exact: true }),
    (it) => it.toFollowTrajectory([{ agent: 'desk' }], { exact: true }),
  ]) {
    passes(await asking(['One']), assert);
    throws(await asking(['One', 'Two']), assert, 'Its agents have no names here');
  }
});

test('calls that may have run are no loop until there are enough of them', async () => {
  const tools = [{ type: 'function', function: { name: 'find', parameters: { type: 'object' } } }];
  const forcing = (prompts) => async () => {
    const { completions } = officialClient('http://127.0.0.1:9').chat;
    const request = { model: 'gpt-5', tools, tool_choice: { type: 'function', function: { name: 'find' } } };
    for (const content of prompts) await completions.create({ ...request, messages: [{ role: 'user', content }] });
  };
  const options = { script: { agent: () => ({ output: { q: 'a' } }) } };
  passes(await run(forcing(['a', 'b']), 'Go', options), (it) => it.toHaveNoLoops());
  const result = await run(forcing(['a', 'b', 'c']), 'Go', options);
  throws(result, (it) => it.toHaveNoLoops(), 'may have run find');
  passes(result, (it) => it.toHaveNoLoops({ ignore: ['find'] }));
});

describe('beside a model call that nobody saw', () => {
  async function runWithWorker() {
    const { url } = await modelServer(() => 'Hi');
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] });
    const code = `fetch('${url}/v1/chat/completions', { method: 'POST', body: ${JSON.stringify(body)} }).then((it) => it.text())`;
    const tools = { work: looseTool(async () => void (await once(new Worker(code, { eval: true }), 'exit'))) };
    const model = ownModel({ tool: 'work' }, 'Done.');
    return run((prompt) => generateText({ model, tools, prompt, stopWhen: () => false }), 'Go', {
      agents: { clerk: () => true },
    });
  }

  test('no question that it could change passes', async () => {
    const result = await runWithWorker();
    for (const assert of [
      (it) => it.toFinishWithin({ toolCalls: 5 }),
      (it) => it.toFinishWithin({ handoffs: 5 }),
      (it) => it.toHaveNoErrors(),
      (it) => it.toHaveInvolvedAgents(['clerk'], { exact: true }),
      (it) => it.toFollowTrajectory([{ tool: 'work' }], { exact: true }),
      (it) => it.toHaveUsedTool(/work|wipe/, { times: 1 }),
      (it) => it.toUseOnlyTools(['work']),
      (it) => it.toHaveNoLoops(),
      (it) => it.toBeAnsweredBy('clerk'),
      (it) => it.toHandoffTo('clerk'),
      (it) => it.toHaveSentMessage({ from: 'clerk' }),
      (it) => it.toFinishWithin({ handoffs: 0, by: 'clerk' }),
      (it) => it.toFinishWithin({ steps: 2 }),
      (it) => it.toHavePrompted('clerk', 'Stop'),
      (it) => it.toHavePrompted('clerk', 'Go', { step: 'every' }),
      (it) => it.toFollowTrajectory([{ tool: /wipe/ }, { tool: 'work' }]),
    ])
      throws(result, assert, result.gaps[0].reason);
  });

  test('the others are answered', async () => {
    const result = await runWithWorker();
    passes(result, (it) => it.toHaveUsedTool('work', { times: 1 }));
    passes(result, (it) => it.toHaveInvolvedAgents(['clerk']));
    passes(result, (it) => it.toHavePrompted('clerk', 'Go'));
    fails(result, (it) => it.toFinishWithin({ toolCalls: 0 }));
    fails(result, (it) => it.toFinishWithin({ steps: 1 }));
    fails(result, (it) => it.toHandoffTo('clerk', { from: 'clerk' }));
    const twice = [{ tool: /wipe/ }, { tool: 'work' }, { tool: 'work' }];
    expect(fails(result, (it) => it.toFollowTrajectory(twice)).text).toContain('"work" } happened once');
  });
});
