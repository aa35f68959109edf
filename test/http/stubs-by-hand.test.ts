import { tool } from '@langchain/core/tools';
import { run, traceTool } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { throws } from '../support/messages.ts';
import { rawClients } from './clients.ts';

const { ask, offer } = rawClients.chat;
const URL = 'http://127.0.0.1:9';
const refunding = { tool: 'refund', input: {} };
const options = {
  script: { agent: [refunding, refunding, 'Done.'] },
  tools: { refund: () => 'stubbed' },
  leftover: 'allow',
};

const loop = (execute) => async () => {
  const messages = [{ role: 'user', content: 'Go' }];
  for (;;) {
    const { message } = (await ask(URL, { messages, ...offer('refund') })).choices[0];
    if (!message.tool_calls) return message.content;
    messages.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: await execute() });
  }
};

test('a loop that calls a LangChain tool gets its stub through traceTool', async () => {
  const real = vi.fn();
  const refund = tool(real, { name: 'refund', schema: z.object({}) });
  expect(await run(loop(traceTool('refund', () => refund.invoke({}))), 'Go', options)).toHavePrompted(
    'agent',
    'stubbed',
  );
  expect(real).not.toHaveBeenCalled();
});

test('the traceTool of an earlier test lets no reply through', async () => {
  const real = vi.fn(() => 'real');
  await expect(run(loop(real), 'Go', options)).rejects.toThrow('The reply was not delivered');
  expect(real).not.toHaveBeenCalled();
});

test('where the app does not use the traced tool, its result stops the run at once', async () => {
  traceTool('refund', () => {});
  const real = vi.fn(() => 'real');
  await expect(run(loop(real), 'Go', options)).rejects.toThrow('that the stub tools.refund did not give');
  expect(real).toHaveBeenCalledOnce();
});

test('a call that the app skips or declines runs no stub, and is not known to have run', async () => {
  traceTool('refund', () => {});
  for (const team of [() => ask(URL, offer('refund')), loop(() => 'The user declined.')])
    throws(await run(team, 'Go', options), (it) => it.toHaveUsedTool('refund'), 'its outcome is unknown');
});
