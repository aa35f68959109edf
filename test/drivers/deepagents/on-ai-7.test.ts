// Version 6 is not on the registry. This is the installed version, with the changes that took it to ai 7.
import { agent } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { ownModel, unreachableModel } from '../../support/models.ts';

vi.mock('@deepagents/agent', async () => {
  const { mkdtempSync, readFileSync, rmSync, writeFileSync } = await import('node:fs');
  const { resolve } = await import('node:path');
  const forTools = (context) =>
    `runtimeContext: ${context}, toolsContext: new Proxy({}, { get: () => ${context}, getOwnPropertyDescriptor: () => ({ configurable: true }) }),`;
  const source = readFileSync('node_modules/@deepagents/agent/dist/index.js', 'utf8')
    .replaceAll('from "ai"', 'from "ai7"')
    .replace(/experimental_context: ([\w.]+),/g, (_all, context) => forTools(context))
    .replaceAll('options.experimental_context', 'options.context')
    .replace(/\bsystem: /g, 'instructions: ')
    .replace('  repairToolCall;', '  repairToolCall() { return createRepairToolCall(this.model); }')
    .replace(/this\.repairToolCall = .*/, '')
    .replace(/experimental_repairToolCall: ([\w.]+)/g, 'repairToolCall: $1()');
  const folder = mkdtempSync(resolve('node_modules/@deepagents/agent/on-ai-7-'));
  writeFileSync(`${folder}/index.js`, source);
  return import(`${folder}/index.js`).finally(() => rmSync(folder, { recursive: true }));
});

const search = { inputSchema: z.object({ q: z.string() }), execute: ({ q }) => `About ${q}.` };
const member = (name, rest) => agent({ name, prompt: `You are the ${name}.`, model: unreachableModel(), ...rest });

describe.each(['generate', 'stream'])('in mode %s', (mode) => {
  test('handoffs and sub-agents are traced', async () => {
    const team = member('root', {
      handoffs: [member('manager', { tools: member('analyst', { tools: { search } }).toTool() })],
    });
    const script = {
      root: [{ handoff: 'manager' }],
      manager: [{ delegate: 'analyst', input: 'Look' }, 'Done.'],
      analyst: [{ tool: 'search', input: { q: 'a' } }, 'Found.'],
    };
    const result = await run(team, 'Go', { mode, script });
    expect(result).toFollowTrajectory([{ handoff: 'manager' }, { delegate: 'analyst' }, { tool: 'search' }]);
  });

  test('a repair is a step of the agent that needed it', async () => {
    const model = ownModel({ tool: 'search', input: { q: 1 } }, '{"q":"a"}', 'Done.');
    const result = await run(member('clerk', { model, tools: { search } }), 'Go', { mode });
    expect(result.steps.map((step) => step.agent)).toEqual(['clerk', 'clerk', 'clerk']);
    expect(result).toHaveUsedTool('search', { input: { q: 'a' } });
    expect(result.tokens.total).toBe(45);
  });

  test('a script leaves a call unrepaired', async () => {
    const script = { clerk: [{ tool: 'search', input: { q: 1 }, refused: true }, 'Sorry.'] };
    const result = await run(member('clerk', { tools: { search } }), 'Go', { mode, script });
    expect(result).toMatchObject({
      steps: [{ agent: 'clerk' }, { agent: 'clerk' }],
      toolCalls: [{ status: 'rejected' }],
    });
  });

  test('a prompt may hold a system message', async () => {
    const prompt = [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'Go' },
    ];
    expect(await run(member('clerk'), prompt, { mode, script: { clerk: ['Done.'] } })).toHavePrompted(
      'clerk',
      'Be brief.',
    );
  });
});
