// A secret that the model makes up is not in the cassette. A replay's tools get a substitute, and no verdict rests on that.
import { readFileSync } from 'node:fs';
import { converse } from 'agent-matchers';
import { jsonSchema, stepCountIs, ToolLoopAgent, tool } from 'ai';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { substituteFor } from '../../src/cassette/substitutes.ts';
import { looking, recorded } from '../cassette/support.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { clients, sdkModels } from '../support/providers.ts';

const PASSWORD = 'Tr0ub4dor&3-horse';
const POLICY = z
  .string()
  .min(16)
  .regex(/[A-Z]/)
  .regex(/[a-z]/)
  .regex(/\d/)
  .regex(/[!@#$%^&*]/);
const UNKNOWN = 'depends on a masked value';

const admin = (model, execute, settings = {}) => {
  const create_user = tool({ inputSchema: jsonSchema({ type: 'object' }), execute });
  return new ToolLoopAgent({ id: 'admin', model, tools: { create_user }, ...settings });
};
const creating = async (inputs, name = 'anthropic') => {
  const { url } = await modelServer(({ results }) =>
    inputs[results] ? { tool: 'create_user', input: inputs[results] } : 'Done.',
  );
  return sdkModels[name](url);
};

test.each(clients)("a tool's policy accepts the substitute, and a question about it throws: $name", async (client) => {
  const stored = [];
  const create = ({ password }) => `User ${stored.push(POLICY.parse(password)) && 'made'}`;
  const team = await looking(client, create, {
    input: { user: 'ada', password: PASSWORD },
    answer: `Use ${PASSWORD} now`,
  });
  const { result, file, replay } = await recorded(team, 'Go');
  const replayed = await replay();
  expect(file).not.toContain('ub4dor');
  expect(stored).toEqual([PASSWORD, replayed.toolCalls[0].input.password]);
  expect([replayed.text, replayed.outline()]).toEqual([`Use ${stored[1]} now`, result.outline()]);
  expect(replayed).toHaveUsedTool('look', {
    input: { user: 'ada', password: expect.any(String) },
    output: 'User made',
  });
  for (const asked of [replayed, JSON.parse(JSON.stringify(replayed))]) {
    for (const password of [PASSWORD, stored[1], /^Tr/, POLICY, (given) => given.includes('horse')])
      expect(() => expect(asked).not.toHaveUsedTool('look', { input: { password } })).toThrow(UNKNOWN);
    expect(() => expect(asked).not.toHaveOutput(PASSWORD)).toThrow(UNKNOWN);
  }
  expect(result).toHaveUsedTool('look', { input: { password: PASSWORD } });
});

test.each(Object.keys(sdkModels).flatMap((name) => ['generate', 'stream'].map((mode) => [name, mode])))(
  'equal secrets stay equal, others differ, and each keeps its type: %s, %s',
  async (name, mode) => {
    const secrets = [PASSWORD, 'Tr0ub4dor&3-mouse', PASSWORD, 31415926, 'correcthorse'];
    const inputs = [...secrets.map((password) => ({ password })), { password: { value: 'batterystaple' } }];
    const team = admin(await creating(inputs, name), () => 'Made.');
    const { file, replay } = await recorded(team, 'Go', {}, { mode });
    expect(file).not.toMatch(/ub4dor|31415926|correcthorse|batterystaple/);
    const [first, second, ...rest] = (await replay()).toolCalls.map(({ input }) => input.password);
    const word = (length) => expect.stringMatching(`^[a-z]{${length}}$`);
    expect(rest).toEqual([first, expect.any(Number), word(12), { value: word(13) }]);
    expect(second).not.toBe(first);
  },
);

test('a tool that answers the substitute differently stops the replay', async () => {
  const team = admin(await creating([{ password: PASSWORD }]), ({ password }) => password.includes('horse'));
  const { replay } = await recorded(team, 'Go');
  await expect(replay()).rejects.toThrow('or as a substitute');
});

test('where no later request would show that, its result is unknown, unless that is recorded too', async () => {
  const model = await creating([{ password: PASSWORD }]);
  const team = admin(model, ({ password }) => password.includes('horse'), { stopWhen: stepCountIs(1) });
  const replayed = await (await recorded(team, 'Go')).replay();
  expect(replayed).toHaveUsedTool('create_user');
  for (const output of [true, false])
    expect(() => expect(replayed).toHaveUsedTool('create_user', { output })).toThrow('lacks a secret in the input');
  expect(() => expect(replayed).not.toHaveOutput('true')).toThrow('lacks a secret in the input');
  expect(() => expect(replayed).toHaveNoErrors()).toThrow('lacks a secret in the input');
  expect(await (await recorded(team, 'Go', { tools: true })).replay()).toHaveUsedTool('create_user', { output: true });
});

test('a schema that refuses only the substitute leaves open whether the tool was used', async () => {
  const create_user = tool({
    inputSchema: z.object({ password: z.string().includes('horse') }),
    execute: () => 'Made.',
  });
  const model = await creating([{ password: PASSWORD }]);
  const team = admin(model, undefined, { tools: { create_user }, stopWhen: stepCountIs(1) });
  const replayed = await (await recorded(team, 'Go')).replay();
  expect(() => expect(replayed).not.toHaveUsedTool('create_user')).toThrow('lacks a secret in the input');
});

test('a later turn has the same substitute, and gives no verdict on it', async () => {
  const replies = [{ tool: 'create_user', input: { password: PASSWORD } }, 'Done.', `It is ${PASSWORD} now`];
  const [path, { url }] = [cassettePath(), await modelServer(() => replies.shift())];
  const team = admin(sdkModels.anthropic(url), () => 'Made.');
  const start = (record) => converse(team, ['Go', 'Which?'], { cassette: { path, record } });
  await start('all');
  expect(readFileSync(path, 'utf8')).not.toContain('ub4dor');
  const chat = await start('none');
  expect(chat.turns[1].text).toBe(`It is ${chat.toolCalls[0].input.password} now`);
  for (const asked of [chat, chat.turns[1]]) expect(() => expect(asked).not.toHaveOutput(PASSWORD)).toThrow(UNKNOWN);
});

test('recording again gives the same bytes', async () => {
  const team = admin(await creating([{ password: PASSWORD }]), () => 'Made.');
  const record = async () => (await recorded(team, 'Go')).file.replace(/"usedBy": [^\]]+/g, '');
  expect(await record()).toBe(await record());
});

test('a substitute tells only the length and the kinds of character', () => {
  expect(substituteFor('Summer2024!', 0)).toBe(substituteFor('#9zzzzzzzzQ', 0));
});
