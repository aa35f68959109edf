import { setTimeout as sleep } from 'node:timers/promises';
import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { errorOf, rejection, throws } from '../../support/messages.ts';
import { plainRun, reportedRun } from '../../support/runs.ts';
import { member, searchTool } from '../../support/teams.ts';

const routes = (list) => list.map(({ from, to }) => `${from} ${to}`);
const turn = (on, agent, input, output) => {
  on.onAgentStart(agent, input);
  on.onAgentEnd(agent, output);
};

describe('calling a system', () => {
  test('prefers invoke, then run, then execute, and keeps `this`', async () => {
    const method = (name) => ({
      [name]() {
        return { result: `${name} ${this.id}` };
      },
    });
    const [invoke, running, execute] = ['invoke', 'run', 'execute'].map(method);
    const systems = [{ ...execute, ...running, ...invoke }, { ...execute, ...running }, execute];
    const results = await Promise.all(systems.map((system) => run({ ...system, id: 1 }, 'Go')));
    expect(results.map(({ text }) => text)).toEqual(['invoke 1', 'run 1', 'execute 1']);
  });

  test('passes the input and the config', async () => {
    const invoke = vi.fn(() => 'Hi');
    const messages = [
      { role: 'system', content: 'Be brief' },
      { role: 'user', content: 'One' },
      { role: 'user', content: 'Two' },
      { role: 'assistant', content: '…' },
    ];
    await run({ invoke }, 'Go', { timeout: 900 });
    await run({ invoke }, messages);
    await run({ invoke }, messages, { context: { user: 'Ada' } });
    expect(invoke.mock.calls[0]).toEqual([
      { task: 'Go', query: 'Go', input: 'Go' },
      { timeout: 900, signal: expect.any(AbortSignal), callbacks: expect.any(Object) },
    ]);
    expect(invoke.mock.calls[1][0]).toEqual({
      task: 'Two',
      query: 'Two',
      input: 'Two',
      messages,
      context: { systemPrompt: 'Be brief' },
    });
    expect(invoke.mock.calls[2][0].context).toEqual({ user: 'Ada', systemPrompt: 'Be brief' });
  });

  test.each([
    ...['result', 'output', 'response', 'answer', 'content'].map((key) => [{ [key]: 'Hi' }, 'Hi', undefined]),
    [
      {
        traces: [
          { agent: 'a', action: 'x', output: 'First' },
          { agent: 'b', action: 'x', output: { n: 1 } },
        ],
      },
      '{"n":1}',
      undefined,
    ],
    [{ output: { n: 1 } }, '{"n":1}', { n: 1 }],
    [{ result: 'Hi', output: { n: 1 }, messages: [{ role: 'user', content: 'Go' }] }, 'Hi', { n: 1 }],
    [{ score: 1 }, '', { score: 1 }],
    [null, '', null],
  ])('reads the result %j', async (response, text, output) => {
    expect(await reportedRun(response)).toMatchObject({ text, output });
  });

  test.each([
    [
      { traces: [{ action: 'x' }] },
      'traces[0] in the system\'s result must be { agent, action }, but it is { action: "x" }.',
    ],
    [{ agents: 'a' }, '`agents` in the system\'s result must be a list, but it is "a".'],
    [{ messages: [{ from: 'a' }] }, "messages[0].to in the system's result"],
    [{ tokenUsage: { input: 5 } }, "`tokenUsage` in the system's result must be { prompt, completion, total }"],
  ])('refuses the result %j', async (response, message) => {
    expect((await rejection(reportedRun(response))).text).toContain(message);
  });

  test('refuses a callback without a name, a stub for its own tool, and a script that reaches nothing', async () => {
    expect((await rejection(plainRun((on) => on.onAgentStart({ name: 'a' })))).text).toContain(
      'The agent that the system gave onAgentStart',
    );
    const using = (on) => on.onToolUse('clerk', 'wipe');
    expect((await rejection(plainRun(using, 'Hi', { tools: { wipe: () => 1 } }))).text).toContain(
      'a plain system runs its own tools',
    );
    expect((await rejection(plainRun(using, 'Hi', { script: { clerk: ['Hi'] } }))).text).toContain(
      'clerk ran without a model that a script can replace',
    );
  });
});

describe('a sequence', () => {
  const act = (on) => {
    on.onAgentStart('researcher', 'Go');
    on.onToolUse('researcher', 'search', { q: 'a' });
    on.onMessage('researcher', 'writer', 'Notes');
    on.onAgentEnd('researcher', 'Notes');
    turn(on, 'writer', 'Notes', 'Text');
  };
  const response = {
    result: 'Text',
    agents: ['researcher', 'writer'],
    traces: [
      { agent: 'researcher', action: 'research', output: 'Notes', toolsUsed: ['search'] },
      { agent: 'writer', action: 'write', output: 'Text' },
    ],
    messages: [{ from: 'researcher', to: 'writer', content: 'Notes', type: 'request' }],
  };

  test.each([
    ['callbacks', act, { result: 'Text' }],
    ['its result', () => {}, response],
    ['both', act, response],
    ['tool callbacks and its result', (on) => on.onToolUse('researcher', 'search', { q: 'a' }), response],
  ])('counts once, reported by %s', async (_name, acting, returned) => {
    const result = await plainRun(acting, returned);
    expect(result.metadata).toMatchObject({
      agentsInvolved: ['researcher', 'writer'],
      totalAgentCalls: 2,
      totalToolCalls: 1,
      totalMessages: 1,
    });
    expect([result.handoffs, result.delegations]).toEqual([[{ from: 'researcher', to: 'writer', via: 'code' }], []]);
    expect(result.outline({ inputs: false }).replace('(…)', '()')).toBe(
      'Run completed\n  researcher\n    search()\n    "Notes"\n    → writer (by code)\n  writer\n    "Text"',
    );
  });

  test('a tool that only the result lists is added', async () => {
    const result = await plainRun(act, {
      ...response,
      traces: [{ agent: 'researcher', action: 'x', toolsUsed: ['search', 'search', 'read'] }],
    });
    expect(result.toolCalls.map(({ name }) => name).sort()).toEqual(['read', 'search', 'search']);
  });

  test('start and end entries bracket one activation', async () => {
    const traces = ['a start', 'b start', 'a tool_use', 'a end', 'b end', 'c start', 'c end'].map((entry) => ({
      agent: entry[0],
      action: entry.slice(2),
    }));
    const result = await reportedRun({ result: 'Hi', traces });
    expect([result.metadata.totalAgentCalls, routes(result.handoffs)]).toEqual([3, ['a c', 'b c']]);
  });

  test('entries whose times overlap are parallel', async () => {
    const traces = [
      ['a', 0, 10],
      ['b', 5, 10],
      ['c', 15, 1],
    ].map(([agent, timestamp, durationMs]) => ({ agent, action: 'work', timestamp, durationMs }));
    expect(routes((await reportedRun({ result: 'Hi', traces })).handoffs)).toEqual(['a c', 'b c']);
  });

  test('nothing is inferred from names alone, or while an agent is open', async () => {
    const listed = await reportedRun({
      result: 'Hi',
      agents: ['a'],
      messages: [{ from: 'b', to: 'c', content: 'Hi' }],
    });
    expect([listed.metadata.agentsInvolved, listed.handoffs, listed.delegations]).toEqual([['a', 'b', 'c'], [], []]);
    const nested = await plainRun((on) => [
      on.onAgentStart('boss'),
      turn(on, 'a'),
      turn(on, 'b'),
      on.onAgentEnd('boss'),
    ]);
    expect([nested.handoffs, nested.delegations]).toEqual([[], []]);
  });
});

describe('a hierarchy', () => {
  const manage = (delays) => async (on) => {
    on.onAgentStart('manager', 'Go');
    const work = async (delay, index) => {
      on.onMessage('manager', 'worker', `Task ${index}`);
      on.onAgentStart('worker');
      await sleep(delay);
      on.onToolUse('worker', 'query', index);
      on.onMessage('worker', 'manager', `Result ${index}`);
      on.onAgentEnd('worker', `Result ${index}`);
    };
    await Promise.all(delays.map(work));
    on.onAgentEnd('manager', 'Done.');
  };

  test('an agent that an open one messaged is a delegation, and overlapping activations stay apart', async () => {
    const [first, second] = await Promise.all(
      [
        [1, 30],
        [30, 1],
      ].map((delays) => plainRun(manage(delays))),
    );
    expect(first).toMatchInlineSnapshot(`
      Run completed
        manager
          in parallel:
            ↳ worker("Task 0")
                query(0)
                "Result 0"
            ↳ worker("Task 1")
                query(1)
                "Result 1"
          "Done."
    `);
    expect(second.outline()).toBe(first.outline());
    expect([first.handoffs, first.metadata.totalMessages]).toEqual([[], 4]);
    expect(first).toBeAnsweredBy('manager');
  });

  test('so is the recipient of a delegation message', async () => {
    const traces = ['manager', 'analyst', 'designer', 'manager'].map((agent, index) => ({
      agent,
      action: 'work',
      output: `Output ${index}`,
    }));
    const messages = ['analyst', 'designer', 'ghost'].map((to) => ({
      from: 'manager',
      to,
      content: `For ${to}`,
      type: 'delegation',
    }));
    const result = await reportedRun({ result: 'Output 3', traces, messages });
    expect(result.handoffs).toEqual([]);
    expect(result).toDelegateTo('analyst', { from: 'manager', input: 'For analyst', output: 'Output 1' });
    expect(routes(result.delegations).sort()).toEqual(['manager analyst', 'manager designer', 'manager ghost']);
    expect(result).toBeAnsweredBy('manager');
  });

  test('an agent that ends after an error has recovered, and one that does not has failed', async () => {
    const act = (on) => [
      on.onAgentStart('a'),
      on.onError('a', 'Hiccup'),
      on.onAgentEnd('a', 'Fine'),
      on.onAgentStart('b'),
      on.onError('b', 'Down'),
      turn(on, 'c', '', 'Done.'),
    ];
    expect(await plainRun(act)).toMatchInlineSnapshot(`
      Run completed
        a
          "Fine"
          → b (by code)
        b
          failed: "Down"
          → c (by code)
        c
          "Done."
        a reported an error: "Hiccup"
    `);
  });
});

describe('a stream', () => {
  const streaming = (events, before = () => {}) => ({
    async *stream(_input, { callbacks }) {
      before(callbacks);
      yield* events;
    },
  });
  const events = [
    { type: 'agent_start', agent: 'a', data: 'Go' },
    { type: 'tool_use', agent: 'a', data: { tool: 'search', input: { q: 'x' } } },
    { type: 'tool_use', agent: 'a', content: 'greet', data: { name: 'Ada' } },
    { type: 'message', data: { from: 'a', to: 'b', content: 'Over' } },
    { type: 'agent_end', agent: 'a' },
    { type: 'agent_start', agent: 'b' },
    { type: 'token', content: 'Hel' },
    { type: 'token', content: 'lo' },
    { type: 'agent_end', agent: 'b', data: 'Hello' },
    { type: 'done', data: { tokenUsage: { prompt: 1, completion: 2, total: 3 } } },
  ];

  test('is traced, and what it also reports by callback counts once', async () => {
    const result = await run(
      streaming(events, (on) => on.onAgentStart('a', 'Go')),
      'Go',
    );
    expect(result).toMatchInlineSnapshot(`
      Run completed
        a
          search({ q: "x" })
          greet({ name: "Ada" })
          → b (by code)
        b
          "Hello"
    `);
    expect([result.text, result.tokens.total, result.metadata.totalMessages]).toEqual(['Hello', 3, 1]);
  });

  test('is used in stream mode only', async () => {
    const system = { ...streaming(events), invoke: () => 'Invoked' };
    expect([(await run(system, 'Go')).text, (await run(system, 'Go', { mode: 'stream' })).text]).toEqual([
      'Invoked',
      'Hello',
    ]);
  });

  test('fails on an error that nothing follows', async () => {
    const error = { type: 'error', agent: 'a', data: new Error('Down') };
    expect((await errorOf(run(streaming([events[0], error, { type: 'done' }]), 'Go'))).cause).toBe(error.data);
    expect(await run(streaming([events[0], error, events[6]]), 'Go')).not.toHaveNoErrors();
  });
});

test("a framework's agents inside a system are scripted, and count once with its reports", async () => {
  const researcher = member('Researcher', { tools: { search: searchTool() } });
  const invoke = async ({ task }, { callbacks: on }) => {
    on.onAgentStart('Researcher');
    const { text } = await generate(researcher, task, {});
    on.onToolUse('Researcher', 'search');
    on.onAgentEnd('Researcher', text);
    turn(on, 'formatter', text, 'Done.');
    return { result: 'Done.', agents: ['Researcher'] };
  };
  const result = await run({ invoke }, 'Go', {
    script: { researcher: [{ tool: 'search', input: { q: 'a' } }, 'Notes'] },
    tools: { search: () => 1 },
  });
  expect(result.outline()).toBe(
    'Run completed\n  researcher\n    search({ q: "a" }) = 1\n    "Notes"\n    → formatter (by code)\n  formatter\n    "Done."',
  );
});

test('a reported call ran, but how it ended is unknown', async () => {
  const result = await plainRun((callbacks) => callbacks.onToolUse('a', 'refund', {}));
  expect(result).toHaveUsedTool('refund');
  expect(result).not.toHaveUsedTool('refund', { status: 'rejected' });
  for (const status of ['ok', 'error'])
    throws(result, (it) => it.toHaveUsedTool('refund', { status }), 'never reported its outcome');
});

test('timestamps decide the order of traces', async () => {
  const at = (agent, timestamp) => ({ agent, action: 'work', timestamp, durationMs: 50 });
  expect(await reportedRun({ result: 'Done.', traces: [at('a', 1500), at('b', 1000)] })).toHandoffTo('a', {
    from: 'b',
  });
});
