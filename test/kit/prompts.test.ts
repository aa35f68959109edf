import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';

const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const echo = (prompt) => ({ prompt });

test('a function gets a first prompt as it is, and a later one after the history', async () => {
  expect((await run(echo, 'One')).output).toEqual({ prompt: 'One' });
  const first = await run(() => 'Hi', 'One');
  const second = await run(() => ({ n: 1 }), [user('Two')], { after: first });
  expect((await run(echo, 'Three', { after: second })).output.prompt).toEqual([
    ...[user('One'), assistant('Hi'), user('Two'), assistant('{"n":1}'), user('Three')],
  ]);
});

test("a team that changes its messages leaves the test's own alone", async () => {
  const prompt = [user('One')];
  await run((messages) => Object.assign(messages[0], { content: 'Changed' }), prompt);
  expect(prompt).toEqual([user('One')]);
});

test.each(['tool', 'function'])('a framework refuses a message of the role %s, which has no call', async (role) => {
  await expect(run(aiSdk.build({ name: 'clerk' }), [user('One'), { role, content: 'Two' }])).rejects.toThrow(
    `prompt[1] has the role "${role}", but the AI SDK takes text only from "system", "user" and "assistant".`,
  );
});
