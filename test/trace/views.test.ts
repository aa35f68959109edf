import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { failing } from '../matchers/support.ts';
import { contentRun, delegatingRun, plainRun, reportedRun, soloRun } from '../support/runs.ts';
import { contentScript } from '../support/teams.ts';

const usage = { prompt: 10, completion: 5 };
const noParts = { cached: 0, cacheWrite: 0, reasoning: 0 };
const tokens = { ...usage, total: 15, ...noParts };

test('steps, calls and handoffs', async () => {
  const result = await contentRun({ script: { ...contentScript, writer: [{ text: 'Done.', usage }] } });
  const settings = (...tools) => ({ model: 'mock-model-id', tools, toolChoice: 'auto' });
  const routing = settings('transfer_to_researcher', 'transfer_to_writer');
  const researching = settings('transfer_to_writer', 'search');
  expect(result.steps).toStrictEqual([
    { agent: 'coordinator', text: '', requested: ['transfer_to_researcher'], ...routing },
    { agent: 'researcher', text: '', requested: ['search'], ...researching },
    { agent: 'researcher', text: '', requested: ['transfer_to_writer'], ...researching },
    { agent: 'writer', text: 'Done.', requested: [], tokens, ...settings() },
  ]);
  expect(result.toolCalls).toStrictEqual([
    { name: 'search', by: 'researcher', input: { q: 'otters' }, output: ['About otters.'], status: 'ok' },
  ]);
  expect(result.handoffs).toStrictEqual([
    { from: 'coordinator', to: 'researcher', via: 'model' },
    { from: 'researcher', to: 'writer', via: 'model' },
  ]);
});

test('a step or a call that failed has its error', async () => {
  const result = await soloRun(
    [{ tool: 'save' }, { error: 'Down' }],
    { save: failing('Disk full') },
    { throwOnError: false },
  );
  expect([result.toolCalls[0].error.message, result.steps[1].error.message]).toEqual(['Disk full', 'Down']);
});

test('tokens are summed over the steps that reported any, unless the system gives its own count', async () => {
  const script = {
    manager: [{ delegate: 'analyst', input: 'Count', usage }, 'Done.'],
    analyst: [{ text: '12', usage }],
  };
  expect((await delegatingRun({ script })).tokens).toEqual({ prompt: 20, completion: 10, total: 30, ...noParts });
  expect((await reportedRun({ tokenUsage: usage })).tokens).toEqual(tokens);
  expect((await reportedRun({ result: 'Hi' })).tokens).toEqual({ prompt: 0, completion: 0, total: 0, ...noParts });
});

describe('metadata', () => {
  test('describes a delegation', async () => {
    const result = await delegatingRun();
    const times = { timestamp: expect.any(Number), durationMs: expect.any(Number) };
    expect(result.metadata).toStrictEqual({
      agentsInvolved: ['manager', 'analyst'],
      totalAgentCalls: 2,
      totalMessages: 2,
      totalToolCalls: 2,
      toolsUsed: ['analyst', 'search'],
      traces: [
        {
          agent: 'manager',
          action: 'answered',
          input: 'Report on otters',
          output: 'There are 12 otters.',
          toolsUsed: ['analyst'],
          ...times,
        },
        {
          agent: 'analyst',
          action: 'answered',
          input: 'Count the otters',
          output: 'I count 12.',
          toolsUsed: ['search'],
          ...times,
        },
      ],
      messages: [
        { from: 'manager', to: 'analyst', content: 'Count the otters', type: 'delegation' },
        { from: 'analyst', to: 'manager', content: 'I count 12.', type: 'response' },
      ],
      executionTimeMs: result.latencyMs,
    });
  });

  test("an entry's times are those of its activation", async () => {
    const result = await delegatingRun();
    const { trace } = JSON.parse(JSON.stringify(result));
    const [{ startMs, endMs }] = trace.branches[0].activations;
    expect(result.metadata.traces[0]).toMatchObject({
      timestamp: Math.round(trace.startedAt + startMs),
      durationMs: endMs - startMs,
    });
  });

  test('leaves out a call that never ran', async () => {
    const { metadata } = await soloRun([{ tool: 'ghost', refused: true }, { tool: 'save' }]);
    expect([metadata.toolsUsed, metadata.traces[0].toolsUsed]).toEqual([['save'], ['save']]);
  });

  test("a model's handoff carries what the model said beside it", async () => {
    const researcher = [
      { text: 'Looking.', tool: 'search', input: { q: 'a' } },
      { text: 'Over to you.', handoff: 'writer' },
    ];
    expect((await contentRun({ script: { ...contentScript, researcher } })).metadata.messages).toEqual([
      { from: 'coordinator', to: 'researcher', content: '', type: 'handoff' },
      { from: 'researcher', to: 'writer', content: 'Over to you.', type: 'handoff' },
    ]);
  });

  test("a handoff by code carries the next agent's input, or else the last one's answer, as text", async () => {
    const { metadata } = await plainRun((on) => {
      for (const [agent, input, answer] of [
        ['a', 'Go', 'Draft.'],
        ['b', { page: 1 }, { words: 10n ** 90n }],
        ['c'],
        ['d'],
      ]) {
        on.onAgentStart(agent, input);
        on.onAgentEnd(agent, answer);
      }
    });
    expect(metadata.messages.map(({ content }) => content)).toEqual(['{"page":1}', `{ words: ${10n ** 90n}n }`, '']);
  });

  test('a reported message replaces one inferred message between the same agents', async () => {
    const { metadata } = await plainRun(
      (on) => {
        for (const agent of 'ababc') {
          on.onAgentStart(agent);
          on.onAgentEnd(agent, agent);
        }
      },
      {
        messages: [
          { from: 'a', to: 'b', content: 'Mine' },
          { from: 'a', to: 'c', content: 'Mine' },
        ],
      },
    );
    expect(metadata.messages.map(({ from, to, content }) => `${from} ${to} ${content}`)).toEqual([
      'a b Mine',
      'a c Mine',
      'b a b',
      'a b a',
      'b c b',
    ]);
  });

  test("keeps a system's own log and time, and adds the agents that the log lacks", async () => {
    const entry = { agent: 'ann', action: 'plan' };
    const { metadata } = await reportedRun({ traces: [entry], agents: ['bob'], executionTimeMs: 1234 });
    expect(metadata).toMatchObject({ traces: [entry, { agent: 'bob', action: 'unknown' }], executionTimeMs: 1234 });
  });

  test('snapshots as its run, also as part of a result', async () => {
    const { metadata } = await run(() => 'Hi', 'Go');
    expect([metadata, { raw: { metadata } }]).toMatchInlineSnapshot(`
      [
        Run completed
          returned "Hi",
        Run completed
          returned "Hi",
      ]
    `);
  });
});

test('a reported message waits for the handoff that it describes', async () => {
  const messages = [{ from: 'b', to: 'c', content: 'Mine' }];
  const { metadata } = await plainRun(
    (on) => {
      for (const agent of 'abc') {
        on.onAgentStart(agent);
        on.onAgentEnd(agent, agent);
      }
    },
    { messages },
  );
  expect(metadata.messages.map(({ content }) => content)).toEqual(['Mine', 'a']);
});
