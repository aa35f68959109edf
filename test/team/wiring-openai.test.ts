import { Agent, handoff, run as runAgent, tool, toolNamespace, webSearchTool } from '@openai/agents';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { modelOf } from '../conformance/frameworks/openai-agents.ts';
import { wiringFailure } from '../support/messages.ts';

const member = (name, rest, ...replies) =>
  new Agent({ name, instructions: name, model: modelOf(() => replies.shift() ?? name), ...rest });
const toolOf = (name, output, rest) =>
  tool({ name, description: name, parameters: z.object({}), execute: () => output, ...rest });
const inSpace = (name, ...tools) => toolNamespace({ name, description: name, tools });
async function outputsOf(team) {
  const { newItems } = await runAgent(team, 'Go');
  return newItems.filter(({ type }) => type === 'tool_call_output_item').map(({ output }) => output);
}

// The framework warns of each collision.
beforeEach(() => void vi.spyOn(console, 'warn').mockImplementation(() => {}));
afterEach(() => void vi.restoreAllMocks());

describe('findings', () => {
  test('handoffs that become one tool', async () => {
    const team = member(
      'Triage',
      { handoffs: [member('Billing EU'), member('Billing-EU')] },
      { tool: 'transfer_to_Billing_EU' },
    );
    expect((await runAgent(team, 'Go')).lastAgent.name).toBe('Billing-EU');
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Triage's handoffs to Billing EU and Billing-EU both become the tool transfer_to_Billing_EU, so only the last is ever reached. Rename an agent, or set toolNameOverride.
    `);
  });

  test('handoffs with one toolNameOverride, on an agent further in', async () => {
    const handoffs = ['Billing', 'Legal'].map((name) =>
      handoff(member(name), { toolNameOverride: 'escalate', isEnabled: true }),
    );
    const team = member(
      'Triage',
      { handoffs: [member('Desk', { handoffs }, { tool: 'escalate' })] },
      { tool: 'transfer_to_Desk' },
    );
    expect((await runAgent(team, 'Go')).lastAgent.name).toBe('Legal');
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Desk's handoffs to Billing and Legal both become the tool escalate, so only the last is ever reached. Rename an agent, or set toolNameOverride.
    `);
  });

  test('different tools of one name', async () => {
    const team = member('Clerk', { tools: [toolOf('search', 'web'), toolOf('search', 'archive')] }, { tool: 'search' });
    expect(await outputsOf(team)).toEqual(['archive']);
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Clerk has different tools named search, of which only the last ever runs. Rename one.
    `);
  });

  test('a tool with the name of a handoff', async () => {
    const name = 'transfer_to_Billing';
    const team = member('Triage', { tools: [toolOf(name, 'ran')], handoffs: [member('Billing')] }, { tool: name });
    expect(await outputsOf(team)).toEqual([]);
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Triage's tool transfer_to_Billing never runs, because the handoff of that name takes its place. Rename the tool.
    `);
  });

  test('tools of one name in one namespace', async () => {
    const team = member('Clerk', { tools: inSpace('crm', toolOf('search', 'a'), toolOf('search', 'b')) });
    await expect(runAgent(team, 'Go')).rejects.toThrow('Duplicate enabled');
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Clerk has more than one tool named search in the namespace crm, so its turn throws. Rename one.
    `);
  });

  test('deferred tools of one name', async () => {
    const team = member('Clerk', {
      tools: ['a', 'b'].map((output) => toolOf('search', output, { deferLoading: true })),
    });
    await expect(runAgent(team, 'Go')).rejects.toThrow('Duplicate enabled');
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Clerk has more than one tool named search with deferLoading, so its turn throws. Rename one.
    `);
  });
});

describe('sound teams', () => {
  const search = toolOf('search', 'web');
  const billing = member('Billing');

  test.each(
    Object.entries({
      'a shared tool': { tools: [search], handoffs: [member('Clerk', { tools: [search] })] },
      'namesake tools on two agents': {
        tools: [search],
        handoffs: [member('Clerk', { tools: [toolOf('search', 'own')] })],
      },
      'a tool listed twice': { tools: [search, search] },
      'a handoff listed twice': { handoffs: [billing, handoff(billing)] },
      'names that differ in case': { handoffs: [billing, member('billing')] },
      'colliding names with toolNameOverride': {
        handoffs: [member('A B'), handoff(member('A-B'), { toolNameOverride: 'other' })],
      },
      'a handoff that is also a sub-agent': { tools: [billing.asTool({})], handoffs: [billing] },
      namespaces: {
        tools: [search, ...inSpace('crm', toolOf('search', 'a')), ...inSpace('wiki', toolOf('search', 'b'))],
      },
      'a deferred namesake': { tools: [search, toolOf('search', 'late', { deferLoading: true })] },
      'a hosted tool': { tools: [webSearchTool(), search] },
      'a namesake handoff that is switched off': {
        handoffs: [billing, handoff(member('Billing'), { isEnabled: false })],
      },
    }),
  )('%s', (_, config) => {
    expect(member('Triage', config)).toBeWellWired();
  });

  test('a cycle', () => {
    const ping = member('Ping');
    ping.handoffs.push(member('Pong', { handoffs: [ping] }));
    expect(ping).toBeWellWired();
  });

  test('a namesake tool that is switched off', async () => {
    const team = member(
      'Clerk',
      { tools: [search, toolOf('search', 'archive', { isEnabled: false })] },
      { tool: 'search' },
    );
    expect(await outputsOf(team)).toEqual(['web']);
    expect(team).toBeWellWired();
  });

  test("alternatives that the app's own functions switch are a question that it cannot answer, and are not called", () => {
    const isEnabled = vi.fn();
    const team = member('Triage', {
      tools: [toolOf('search', 'a', { isEnabled }), toolOf('search', 'b', { isEnabled })],
      handoffs: [billing, handoff(member('Billing'), { isEnabled }), handoff(member('Billing')).clone({ isEnabled })],
    });
    for (const assertion of [expect(team), expect(team).not])
      expect(() => assertion.toBeWellWired()).toThrow(
        /unknown whether `isEnabled` ever allows this: Triage has different tools named search/,
      );
    expect(isEnabled).not.toHaveBeenCalled();
  });
});
