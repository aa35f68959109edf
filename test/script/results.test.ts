// `returns` and `throws` on a call, and toScript, beyond what the conformance suite has for every framework.
import { Agent, shellTool } from '@openai/agents';
import { run, toScript } from 'agent-matchers';
import { ToolLoopAgent, tool } from 'ai';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { CHATS, loop } from '../loops/clients.ts';
import { errorOf, shown } from '../support/messages.ts';
import { ownModel, unreachableModel } from '../support/models.ts';
import { clients, sdkModels, search, searching } from '../support/providers.ts';
import { contentScript, contentTeam, hierarchy } from '../support/teams.ts';

const NOWHERE = 'http://127.0.0.1:9';

test.each(clients)(
  'a call keeps its result over HTTP, and its schema is seen: $name',
  async ({ framework, modelAt }) => {
    const execute = vi.fn();
    const team = framework.build({ name: 'clerk', model: modelAt(NOWHERE), tools: { search: { ...search, execute } } });
    const clerk = ({ step, schemas }) =>
      step === 0 ? { ...searching('a'), returns: 'Own.' } : schemas.search.properties.q.type;
    const result = await run(team, 'Go', { transport: 'http', script: { clerk } });
    expect([result.toolCalls[0].output, result.text, execute.mock.calls]).toEqual(['Own.', 'string', []]);
  },
);

test.each(Object.keys(CHATS))('a hand-written loop shows its schemas, and takes no result: %s', async (name) => {
  const find = vi.fn();
  const team = (prompt) => loop(CHATS[name](NOWHERE, false), { instructions: 'Help.', tools: { find } }, prompt);
  expect((await run(team, 'Go', { script: { agent: ({ schemas }) => schemas.find.properties.q.type } })).text).toBe(
    'string',
  );
  const { message } = await errorOf(run(team, 'Go', { script: { agent: [{ tool: 'find', returns: 1 }] } }));
  expect([message.includes('The reply was not delivered'), find.mock.calls]).toEqual([true, []]);
});

test('a tool without `execute` gets the result, and waits for the app without one', async () => {
  const team = new ToolLoopAgent({
    model: unreachableModel(),
    tools: { search: tool({ inputSchema: search.schema }) },
  });
  const stubbed = { ...searching('a'), returns: 'Own.' };
  const result = await run(team, 'Go', { script: { agent: [stubbed, searching('b')] } });
  expect(result.toolCalls.map(({ status }) => status)).toEqual(['ok', 'pending']);
  expect(
    (await errorOf(run(team, 'Go', { script: { agent: [[stubbed, searching('b')], 'Done.'] } }))).message,
  ).toContain('or none');
});

test('a sub-agent can be stubbed, but a shell cannot', async () => {
  const result = await run(hierarchy(), 'Go', {
    script: { manager: [{ delegate: 'writer', input: 'Write', returns: 'Text.' }, 'Done.'] },
  });
  expect([result.delegations, result.toolCalls[0].output]).toEqual([[], 'Text.']);
  const shell = { run: vi.fn() };
  const script = { clerk: [{ tool: 'shell', input: { commands: ['ls'] }, returns: 'a' }, 'Done.'] };
  expect((await errorOf(run(new Agent({ name: 'clerk', tools: [shellTool({ shell })] }), 'Go', { script }))).name).toBe(
    'UsageError',
  );
  expect(shell.run).not.toHaveBeenCalled();
});

test('mistakes', async () => {
  const turns = [
    { ...searching('a'), returns: 1, throws: 'No' },
    { ...searching('a'), throws: new Error('No') },
    { ...searching('a'), returns: 1, refused: true },
    { handoff: 'writer', returns: 1 },
    { text: 'Hi', usage: { prompt: 1, completion: 1, cached: 2 } },
  ];
  const errors = await Promise.all(
    turns.map((turn) => errorOf(run(contentTeam(), 'Go', { script: { coordinator: [turn] } }))),
  );
  expect(shown(errors.map(({ message }) => message).join('\n'))).toMatchInlineSnapshot(`
    script.coordinator[0] has both \`returns\` and \`throws\`. Keep one.
    script.coordinator[0]: \`throws\` must be a string, but it is Error("No").
    script.coordinator[0] is to be refused, so it can neither return nor throw.
    script.coordinator[0]: unknown field \`returns\`. The fields are handoff, refused, text, usage, delay.
    script.coordinator[0].usage: \`cached\` is a part of \`prompt\`, so it cannot be more than 1.
  `);
});

test('toScript gives a script as a person would write it', async () => {
  const result = await run(contentTeam(), 'Go', { script: contentScript });
  expect(toScript(result)).toEqual(contentScript);
  expect(toScript(result, { results: true }).researcher[0].returns).toEqual(['About otters.']);
  const script = { manager: [{ text: 'Wait.', delegate: 'analyst', input: 'Count' }, 'Done.'], analyst: ['Two.'] };
  expect(toScript(await run(hierarchy(), 'Go', { script }), { results: true })).toEqual(script);
});

test('toScript has the input that the model wrote, and not what its schema made of it', async () => {
  const tools = { pay: { schema: z.object({ amount: z.string().transform(Number) }), execute: () => 'OK' } };
  const paying = { tool: 'pay', input: { amount: '5' } };
  for (const mode of ['generate', 'stream'])
    expect(
      toScript(await run(aiSdk.build({ name: 'clerk', tools, model: ownModel(paying, 'Done.') }), 'Go', { mode })),
    ).toEqual({ clerk: [paying, 'Done.'] });
});

test("toScript leaves out a client's own retries, and gives a provider's tool its result", async () => {
  const retried = aiSdk.build({ name: 'clerk', model: sdkModels.anthropic(NOWHERE) });
  expect(
    toScript(await run(retried, 'Go', { transport: 'http', script: { clerk: [{ error: { status: 429 } }, 'Hi'] } })),
  ).toEqual({ clerk: ['Hi'] });
  const web = { type: 'provider', id: 'openai.web_search', args: {}, inputSchema: z.object({}) };
  const script = { agent: [{ tool: 'web', returns: 'News.' }, 'Done.'] };
  expect(
    toScript(await run(new ToolLoopAgent({ model: unreachableModel(), tools: { web } }), 'Go', { script })),
  ).toEqual(script);
});

test('toScript refuses what is no run, and a run whose model calls are unknown', async () => {
  expect(() => toScript(Promise.resolve())).toThrow('Did you forget await?');
  const reported = await run({ run: () => ({ result: 'Hi', agents: ['a'] }) }, 'Go');
  expect(() => toScript(reported)).toThrow('A plain system does not report its model calls');
});
