// A release of @openai/agents that is traced from its requests.
import { Agent, Runner, run as runAgent, setTraceProcessors, setTracingDisabled, tool } from '@openai/agents';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { modelOf } from '../../conformance/frameworks/openai-agents.ts';
import { requestsConformance } from './requests.ts';

const build = (execute, inProcess, rest) =>
  new Agent({
    name: 'analyst',
    instructions: 'You are the analyst.',
    model: inProcess ? modelOf(inProcess) : 'gpt-4o',
    tools: [
      tool({ name: 'search', description: 'Searches', parameters: z.object({ q: z.string() }), execute, ...rest }),
    ],
  });

process.env.OPENAI_BASE_URL = 'http://127.0.0.1:9/v1';
requestsConformance('an agent', build);
requestsConformance('an agent in a function', (...parts) => {
  const agent = build(...parts);
  const itemOf = ({ role, content }) =>
    role === 'user'
      ? { role, content }
      : { role, status: 'completed', content: [{ type: 'output_text', text: content }] };
  return (prompt) => runAgent(agent, typeof prompt === 'string' ? prompt : prompt.map(itemOf));
});

describe.each(['generate', 'stream'])('in mode %s', (mode) => {
  const search = { tool: 'search', input: { q: 'a' } };

  test('agents have their names with no option, and a handoff shows', async () => {
    const triage = new Agent({ name: 'triage', instructions: 'You are', handoffs: [build(() => 'Paid.')] });
    const script = { triage: [{ tool: 'transfer_to_analyst' }], analyst: [search, 'Found.'] };
    const result = await run(triage, 'Go', { mode, script });
    expect(result).toHandoffTo('analyst', { from: 'triage' });
    expect(result).toHaveUsedTool('search', { by: 'analyst' });
    expect(result.text).toBe('Found.');
  });

  test('a run that waits for approval is interrupted, and `approve` is refused', async () => {
    const execute = vi.fn();
    const team = build(execute, undefined, { needsApproval: true });
    const options = { mode, script: { analyst: [search] } };
    expect((await run(team, 'Go', options)).status).toBe('interrupted');
    await expect(run(team, 'Go', { ...options, approve: () => true })).rejects.toThrow('from its requests only');
    expect(execute).not.toHaveBeenCalled();
  });

  test('the cap is `step-limit`', async () => {
    const team = build(() => 'More.');
    expect((await run(team, 'Go', { mode, script: { analyst: () => search } })).status).toBe('step-limit');
  });
});

test("a stub stops a live run before a model in the process, and without one that model's calls are a gap", async () => {
  const execute = vi.fn(() => 'Real.');
  const team = build(execute, (results) => (results ? 'Done.' : { tool: 'search', input: { q: 'a' } }));
  await expect(run(team, 'Go', { tools: { search: () => 'Stub.' } })).rejects.toThrow('It was not called.');
  expect(execute).not.toHaveBeenCalled();
  const result = await run(team, 'Go');
  expect(() => expect(result).not.toHaveUsedTool('search')).toThrow('from its requests only');
});

test("a scripted run gives the framework's own tracing nothing", async () => {
  const send = vi.fn(async () => {});
  setTracingDisabled(false);
  setTraceProcessors([{ onTraceStart: send, onTraceEnd: send, onSpanStart: send, onSpanEnd: send }]);
  const ask = (inProcess) => new Runner({ tracingDisabled: false }).run(build(vi.fn(), inProcess), 'Go');
  await run(() => ask(), 'Go', { script: { '*': ['Hi.'] } });
  expect(send).not.toHaveBeenCalled();
  await ask(() => 'Hi.');
  expect(send).toHaveBeenCalled();
});
