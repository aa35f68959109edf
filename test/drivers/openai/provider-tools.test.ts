import {
  codeInterpreterTool,
  fileSearchTool,
  hostedMcpTool,
  programmaticToolCallingTool,
  RunState,
  run as runAgent,
  shellTool,
  toolSearchTool,
  webSearchTool,
} from '@openai/agents';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { member, responsesModel, said, toolOf } from './support.ts';

const github = (rest) => hostedMcpTool({ serverLabel: 'github', serverUrl: 'http://127.0.0.1/mcp', ...rest });
const deletion = { server_label: 'github', name: 'delete_repo', arguments: '{"repo":"site"}' };
const request = { type: 'mcp_approval_request', id: 'mcpr_1', ...deletion };
const deleted = { type: 'mcp_call', id: 'mcp_1', ...deletion, output: 'Gone.', error: null };
const approved = { ...deleted, approval_request_id: 'mcpr_1' };
const input = { repo: 'site' };
const teamOf = async (tools, ...replies) => member('a', { tools, model: await responsesModel(...replies) });
const callsOf = ({ toolCalls }) => toolCalls.map(({ name, status }) => `${name} ${status}`);

describe.for(['generate', 'stream'])('%s', (mode) => {
  test('a hosted MCP call has its own name, input and status, and a listing is no call', async () => {
    const listing = { type: 'mcp_list_tools', id: 'mcpl_1', server_label: 'github', tools: [{ name: 'delete_repo' }] };
    const failed = { ...deleted, id: 'mcp_2', output: null, error: 'Forbidden' };
    const result = await run(await teamOf([github()], [listing, deleted, failed, said('Done.')]), 'Go', { mode });
    expect(result.toolCalls).toMatchObject([
      { name: 'delete_repo', input, status: 'ok', output: 'Gone.' },
      { name: 'delete_repo', input, status: 'error', error: { message: 'Forbidden' } },
    ]);
  });

  test.for([true, false])('a hosted MCP call and its approval are one call: %s', async (answer) => {
    const team = await teamOf(
      [github({ requireApproval: 'always' })],
      [request],
      [...(answer ? [approved] : []), said('Done.')],
    );
    const approve = vi.fn(() => answer);
    const result = await run(team, 'Go', { mode, approve });
    expect(approve.mock.calls).toMatchObject([[{ name: 'delete_repo', input }]]);
    expect(result.toolCalls).toMatchObject([{ name: 'delete_repo', input, status: answer ? 'ok' : 'rejected' }]);
  });

  test.for([true, false])('a script meets the approval of a hosted MCP tool: %s', async (answer) => {
    const team = member('a', { tools: [github({ requireApproval: 'always' })] });
    const stub = vi.fn(() => 'Gone.');
    const options = { mode, script: { a: [{ tool: 'delete_repo', input }, 'Done.'] }, tools: { delete_repo: stub } };
    const result = await run(team, 'Go', { ...options, approve: () => answer });
    expect(callsOf(result)).toEqual([`delete_repo ${answer ? 'ok' : 'rejected'}`]);
    expect(stub).toHaveBeenCalledTimes(Number(answer));
  });
});

test('a hosted MCP call that waits for its approval is pending', async () => {
  const result = await run(await teamOf([github({ requireApproval: 'always' })], [request]), 'Go');
  expect([result.status, callsOf(result)]).toEqual(['interrupted', ['delete_repo pending']]);
});

test("the tool's own onApproval denies a hosted MCP call", async () => {
  const tools = [github({ requireApproval: 'always', onApproval: async () => ({ approve: false }) })];
  expect(callsOf(await run(await teamOf(tools, [request], [said('No.')]), 'Go'))).toEqual(['delete_repo rejected']);
});

test.for(['approve', 'reject'])('the answer to a hosted MCP call arrives in a second run: %s', async (answer) => {
  const last = [...(answer === 'approve' ? [approved] : []), said('Done.')];
  const team = await teamOf([github({ requireApproval: 'always' })], [request], last, [said('Hello.')]);
  const state = await RunState.fromString(team, String((await runAgent(team, 'Go')).state));
  state[answer](state.getInterruptions()[0]);
  const resume = vi.fn(() => runAgent(team, state));
  const second = await run(resume, 'Go');
  expect(callsOf(second)).toEqual([`delete_repo ${answer === 'approve' ? 'ok' : 'rejected'}`]);
  const { history } = await resume.mock.results[0].value;
  const third = await run(() => runAgent(team, [...history, { role: 'user', content: 'Hi' }]), 'Go');
  expect(third.toolCalls).toEqual([]);
});

test('a script calls a hosted MCP tool by its name, or as hosted_mcp', async () => {
  const team = member('a', { tools: [github()] });
  for (const tool of ['delete_repo', 'hosted_mcp']) {
    const result = await run(team, 'Go', { script: { a: [{ tool, input }, 'Done.'] }, tools: { [tool]: () => 'Ok' } });
    expect(result.toolCalls).toMatchObject([{ name: tool, input, output: 'Ok' }]);
  }
});

test('without a script, a stub for a tool at the provider rejects the run as early as it can be known', async () => {
  const tools = { delete_repo: () => '', shell: () => '' };
  const sentBy = async (tool, ...replies) => {
    const team = await teamOf([tool], ...replies);
    await expect(run(team, 'Go', { tools, approve: () => true })).rejects.toThrow('at the provider');
    return team.model.requests.length;
  };
  expect(await sentBy(github({ allowedTools: ['delete_repo'] }))).toBe(0);
  expect(await sentBy(shellTool({ environment: { type: 'container_auto' } }))).toBe(0);
  expect(await sentBy(github({ requireApproval: 'always' }), [request])).toBe(0);
  expect(await sentBy(github(), [deleted, said('Done.')])).toBe(0);
});

test('a hosted tool has its input and output, under the name that the app gave it', async () => {
  const tools = [codeInterpreterTool(), fileSearchTool('vs_1'), webSearchTool({ name: 'browse' })];
  const outputs = [{ type: 'logs', logs: '2' }];
  const team = await teamOf(tools, [
    { type: 'code_interpreter_call', id: 'ci_1', status: 'completed', code: '1 + 1', container_id: 'c', outputs },
    { type: 'file_search_call', id: 'fs_1', status: 'incomplete', queries: ['otters'], results: null },
    { type: 'web_search_call', id: 'ws_1', status: 'completed', action: { type: 'search', query: 'otters' } },
    said('Done.'),
  ]);
  expect((await run(team, 'Go')).toolCalls).toMatchObject([
    { name: 'code_interpreter', input: { code: '1 + 1' }, output: outputs },
    { name: 'file_search', input: { queries: ['otters'] }, status: 'error' },
    { name: 'browse', input: { query: 'otters' }, status: 'ok' },
  ]);
});

test('a result that arrives in a later step belongs to its call', async () => {
  const tools = [
    programmaticToolCallingTool(),
    shellTool({ environment: { type: 'container_auto' } }),
    toolOf('stock', () => 7, { allowedCallers: ['programmatic'] }),
  ];
  const caller = { type: 'program', caller_id: 'p1' };
  const listed = [{ stdout: 'a.txt', stderr: '', outcome: { type: 'exit', exit_code: 0 } }];
  const team = await teamOf(
    tools,
    [
      { type: 'program', id: 'pr_1', call_id: 'p1', code: 'await stock()', fingerprint: 'f' },
      { type: 'function_call', id: 'fc_1', call_id: 'c1', name: 'stock', arguments: '{}', caller },
      { type: 'shell_call', id: 'sh_1', call_id: 's1', status: 'in_progress', action: { commands: ['ls'] } },
    ],
    [
      { type: 'program_output', id: 'po_1', call_id: 'p1', result: 'Seven', status: 'completed' },
      { type: 'shell_call_output', id: 'so_1', call_id: 's1', status: 'completed', output: listed },
      said('Done.'),
    ],
  );
  expect((await run(team, 'Go')).toolCalls).toMatchObject([
    { name: 'programmatic_tool_calling', input: { code: 'await stock()' }, output: 'Seven' },
    { name: 'stock', output: 7 },
    { name: 'shell', input: { commands: ['ls'] }, output: [{ stdout: 'a.txt' }] },
  ]);
});

test.for(['server', 'client'])('a tool search is a call: %s', async (execution) => {
  const tools = [toolSearchTool({ execution }), toolOf('stock', () => 7, { deferLoading: true })];
  const common = { execution, status: 'completed', call_id: execution === 'client' ? 't1' : null };
  const search = { type: 'tool_search_call', id: 'ts_1', arguments: { paths: ['stock'] }, ...common };
  const found = { type: 'tool_search_output', id: 'to_1', tools: [{ type: 'function', name: 'stock' }], ...common };
  const replies = execution === 'client' ? [[search], [said('Done.')]] : [[search, found, said('Done.')]];
  expect((await run(await teamOf(tools, ...replies), 'Go')).toolCalls).toMatchObject([
    { name: 'tool_search', input: { paths: ['stock'] }, status: 'ok', output: [{ name: 'stock' }] },
  ]);
});

test('an item of an unknown kind makes questions throw, and a call that the framework ignores is rejected', async () => {
  const custom = { type: 'custom_tool_call', id: 'ct_1', call_id: 'c1', name: 'sql', input: 'DROP TABLE t' };
  const result = await run(await teamOf([], [{ type: 'payment_call', id: 'p_1' }, custom, said('Done.')]), 'Go');
  expect(() => expect(result).toUseOnlyTools([])).toThrow('unknown whether anything ran');
  expect(() => expect(result).not.toHaveUsedTool('payment')).toThrow(expect.objectContaining({ name: 'UsageError' }));
  expect(result).toHaveUsedTool('sql', { input: 'DROP TABLE t', status: 'rejected' });
});
