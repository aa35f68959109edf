import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { converse, run } from 'agent-matchers';
import { generateText } from 'ai';
import { describe, expect, test } from 'vitest';
import { CHATS, loop } from '../loops/clients.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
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
    ])
      throws(result, assert, result.gaps[0].reason);
  });

  test('the others are answered', async () => {
    const result = await runWithWorker();
    passes(result, (it) => it.toHaveUsedTool('work', { times: 1 }));
    passes(result, (it) => it.toHaveInvolvedAgents(['clerk']));
    fails(result, (it) => it.toFinishWithin({ toolCalls: 0 }));
  });
});
