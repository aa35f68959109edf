import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { expect, test } from 'vitest';
import { why } from '../matchers/support.ts';
import { fails } from '../support/messages.ts';
import { soloRun } from '../support/runs.ts';
import { unreachableModel } from '../support/teams.ts';

const say = (role, content) => ({ role, content });

test('prompts that share texts keep their own roles and histories', async () => {
  const agentOf = (id) => new ToolLoopAgent({ id, model: unreachableModel() });
  const team = async () => {
    await agentOf('ann').generate({ messages: [say('user', 'A'), say('assistant', 'B'), say('user', 'C')] });
    await agentOf('bob').generate({ messages: [say('user', 'A'), say('user', 'B'), say('user', 'C')] });
  };
  const result = await run(team, 'Go', { script: { '*': () => 'Done.' } });
  const promptOf = (agent) => why(fails(result, (it) => it.toHavePrompted(agent, 'Z'))).split('\n\n')[1];
  expect(['ann', 'bob'].map(promptOf)).toEqual([
    '  user: "A"\n  assistant: "B"\n  user: "C"',
    '  user: "A"\n  user: "B"\n  user: "C"',
  ]);
});

test('a saved run holds each message of a history once', async () => {
  const { prompts } = JSON.parse(JSON.stringify(await soloRun([{ tool: 'a' }, { tool: 'b' }]))).trace;
  expect(prompts.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant', 'tool']);
  expect(prompts.messages[0]).toEqual({ role: 'user', text: prompts.texts.indexOf('Go') });
});

test.each([
  ['Go', 'Go'],
  [[say('user', 'First'), say('user', 'Last'), say('assistant', 'Sure')], 'Last'],
  [[say('system', 'Be brief.')], ''],
])("a plain system's task for %j is %j", async (prompt, task) => {
  const result = await run({ invoke: (input) => ({ result: `<${input.task}>` }) }, prompt);
  expect(result.text).toBe(`<${task}>`);
});
