import { ToolMessage } from '@langchain/core/messages';
import { toolsCondition } from '@langchain/langgraph/prebuilt';
import { run } from 'agent-matchers';
import { tool } from 'langchain';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../conformance/frameworks/langchain.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, soloRun } from '../support/runs.ts';
import { abortedRun, failing, gist, graphOf, pendingRun, why } from './support.ts';

test('a call that succeeded has no other status', async () => {
  const result = await contentRun();
  passes(result, (it) => it.toHaveUsedTool('search', { status: 'ok' }));
  expect(why(fails(result, (it) => it.toHaveUsedTool('search', { status: 'error' })))).toBe(
    'researcher called search, but it succeeded.',
  );
});

test('a call that was cut off counts as used, and has no output', async () => {
  const result = await abortedRun();
  passes(result, (it) => it.toHaveUsedTool('wait'));
  passes(result, (it) => it.toHaveUsedTool('wait', { status: 'unfinished' }));
  expect(fails(result, (it) => it.toHaveUsedTool('wait', { output: 'ok' }))).toMatchInlineSnapshot(`
    expect(run).toHaveUsedTool("wait", { output: "ok" })

    clerk called wait, but it has no output: it never finished.

    Run was aborted after 1 step
        clerk
      >   wait({}) unfinished
          unfinished
  `);
});

test('a call that awaits approval never ran', async () => {
  const result = await pendingRun();
  passes(result, (it) => it.toHaveUsedTool('refund', { status: 'pending' }));
  passes(result, (it) => it.toUseOnlyTools([]));
  expect(fails(result, (it) => it.toHaveUsedTool('refund'))).toMatchInlineSnapshot(`
    expect(run).toHaveUsedTool("refund")

    clerk asked for refund, but it never ran: it is pending.

    Run was interrupted after 1 step
        clerk
      >   refund({}) pending (approval requested)
  `);
  expect(why(fails(result, (it) => it.toHaveUsedTool('publish')))).toBe(
    'No agent called publish.\nTools that ran: none.',
  );
});

test("an error's text is put on one line", async () => {
  const result = await soloRun([{ tool: 'save' }], { save: failing('Disk\n  full.') });
  expect(why(fails(result, (it) => it.toHaveUsedTool('save', { output: 'ok' })))).toBe(
    'clerk called save, but it has no output: it threw "Disk full.".',
  );
});

test('a plain system says that a call ran, but not how it ended', async () => {
  const result = await plainRun((on) => on.onToolUse('clerk', 'search'));
  for (const status of ['rejected', 'pending']) fails(result, (it) => it.toHaveUsedTool('search', { status }));
  for (const status of ['ok', 'error']) {
    expect(why(throws(result, (it) => it.toHaveUsedTool('search', { status })))).toBe(
      'clerk called search, but its outcome is unknown. The system never reported its outcome or an approval, only that the call began.',
    );
  }
  expect(why(throws(result, (it) => it.toHaveUsedTool('search', { output: 1 })))).toContain(
    'never reported its output',
  );
});

test('a call that the app answered by hand may not have run', async () => {
  const [search, save] = ['search', 'save'].map((name) => tool(() => 'ok', { name, schema: z.object({}) }));
  const clerk = async ({ messages }) => {
    if (messages.length === 1) await save.invoke({});
    return { messages: [await new OwnChatModel().bindTools([search]).invoke(messages)] };
  };
  const tools = ({ messages }) => ({
    messages: [new ToolMessage({ tool_call_id: messages.at(-1).tool_calls[0].id, content: 'No.' })],
  });
  const graph = graphOf({ clerk, tools }, [
    ['clerk', toolsCondition],
    ['tools', 'clerk'],
  ]);
  const result = await run(graph, 'Go', { script: { clerk: [{ tool: 'search' }, 'Done.'] } });
  throws(result, (it) => it.toHaveUsedTool('search'), 'without a tool that could be observed');
  expect(gist(throws(result, (it) => it.toUseOnlyTools(['save'])))).toEqual([
    'It is unknown whether anything ran for search. The app dealt with the call without a tool that could be observed, and no later request shows that one ran.',
    'search({}) = "No."',
  ]);
  fails(result, (it) => it.toUseOnlyTools([]));
});

test('toUseOnlyTools names the agent that it judged', async () => {
  expect(gist(passes(await delegatingRun(), (it) => it.toUseOnlyTools(['analyst'], { by: 'manager' })))).toEqual([
    'No other tool ran.\nTools that manager ran: analyst.',
    '↳ analyst("Count the otters")',
  ]);
});

test('a real tool may be named like a transfer', async () => {
  const result = await soloRun([{ tool: 'transfer_to_savings' }]);
  passes(result, (it) => it.toHaveUsedTool('transfer_to_savings'));
  for (const name of ['bank_transfer_to_savings', /transfer_to_checking/])
    fails(result, (it) => it.toHaveUsedTool(name));
});
