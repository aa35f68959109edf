import { run } from 'agent-matchers';
import { APICallError } from 'ai';
import { describe, expect, test, vi } from 'vitest';
import { errorOf, rejection, shown } from '../support/messages.ts';
import { contentRun, delegatingRun } from '../support/runs.ts';
import { contentScript, contentTeam, looseTool, member, searchTool } from '../support/teams.ts';

const search = { tool: 'search', input: { q: 'otters' } };
const solo = (turns, options = {}) =>
  run(member('solo', { tools: { search: searchTool() } }), 'Go', { script: { solo: turns }, ...options });

describe('turns', () => {
  test('may add text and usage, and list parallel calls under `calls`', async () => {
    const result = await solo([
      { calls: [search, search], text: 'Looking.', usage: { prompt: 3, completion: 2 } },
      { text: 'Done.' },
    ]);
    expect(result.steps).toMatchObject([
      {
        agent: 'solo',
        text: 'Looking.',
        requested: ['search', 'search'],
        tokens: { prompt: 3, completion: 2, total: 5 },
      },
      { agent: 'solo', text: 'Done.', requested: [] },
    ]);
  });

  test.each([
    [new RangeError('Far'), { name: 'RangeError', message: 'Far' }],
    ['Down', { message: 'Down' }],
    [{ status: 429 }, { statusCode: 429, message: 'The model failed with status 429' }],
    [
      { status: 500, message: 'Oops' },
      { statusCode: 500, message: 'Oops' },
    ],
    [new APICallError({ message: 'Busy', url: '', requestBodyValues: {}, statusCode: 503 }), { statusCode: 503 }],
  ])('the error %o fails the run, and is not retried', async (error, cause) => {
    const failure = await errorOf(solo([{ error }, 'Recovered.']));
    expect(failure.cause).toMatchObject(cause);
  });

  test('an error after text breaks a stream off', async () => {
    const failure = await errorOf(solo([{ text: 'Ott', error: 'Dropped' }], { mode: 'stream' }));
    expect([failure.run.status, failure.cause.message]).toEqual(['failed', 'Dropped']);
  });

  test('a function is told the agent, step, input, messages and tools', async () => {
    const researcher = vi.fn(async ({ step }) => contentScript.researcher[step]);
    await contentRun({ script: { ...contentScript, researcher } });
    expect(researcher.mock.lastCall[0]).toEqual({
      agent: 'researcher',
      step: 1,
      input: 'Write about otters',
      tools: ['search', 'transfer_to_writer'],
      messages: [
        { role: 'system', content: 'You are the researcher.\n\n' },
        { role: 'user', content: 'Write about otters' },
        { role: 'assistant', content: 'transfer_to_researcher({})' },
        { role: 'tool', content: 'Transfer successful to researcher.' },
        { role: 'assistant', content: 'search({"q":"otters"})' },
        { role: 'tool', content: '["About otters."]' },
      ],
    });
  });

  test("every agent without an entry plays its own copy of '*'", async () => {
    const manager = [{ delegate: 'analyst', input: 'A' }, { delegate: 'writer', input: 'B' }, 'Done.'];
    const result = await delegatingRun({ script: { manager, '*': ['Yes.'] } });
    expect(result.delegations.map(({ output }) => output)).toEqual(['Yes.', 'Yes.']);
  });

  test('a run does not use a script up', async () => {
    const before = structuredClone(contentScript);
    expect((await contentRun()).outline()).toBe((await contentRun()).outline());
    expect(contentScript).toEqual(before);
  });
});

describe('a script is strict, whatever throwOnError says', () => {
  const strict = (script, options = {}) => rejection(contentRun({ script, throwOnError: false, ...options }));

  test('about an agent with no entry', async () => {
    expect(await strict({ coordinator: [{ handoff: 'writer' }] })).toMatchInlineSnapshot(`
      UsageError: writer called its model, but the script has no entry for it. It has entries for: coordinator.

      Run stopped after 2 steps
          coordinator
            → writer
        > writer
            unfinished
    `);
  });

  test('about a misspelt key, even where nothing else would notice', async () => {
    expect((await strict({ coordinator: [{ handoff: 'writer' }], writter: ['Hi'] })).text).toContain(
      'Did you mean writer?',
    );
    expect(await strict({ '*': ['Hi'], writter: ['Hi'] }, { leftover: 'allow' })).toMatchInlineSnapshot(`
      UsageError: script.writter names no agent. Did you mean writer?

      Run completed in 1 step
          coordinator
            "Hi"
    `);
  });

  test('about two keys for one agent', async () => {
    expect((await strict({ Coordinator: ['A'], COORDINATOR: ['B'] })).text).toContain('both name coordinator');
  });

  test('about a handoff that is not wired, though an answer follows', async () => {
    expect(await strict({ coordinator: [{ handoff: 'billing' }, 'Done.'] })).toMatchInlineSnapshot(`
      UsageError: script.coordinator[0]: coordinator cannot hand off to billing, which is not among its handoffs.
      It can hand off to: researcher, writer.

      Run stopped after 1 step
        > coordinator
            unfinished
    `);
  });

  test('about a tool that the agent lacks', async () => {
    expect(await strict({ coordinator: [search, 'Done.'] })).toMatchInlineSnapshot(`
      UsageError: script.coordinator[0]: coordinator cannot call search, which is not one of its tools.
      Its tools: none.

      Run stopped after 1 step
        > coordinator
            unfinished
    `);
  });

  test('about input that fails the schema', async () => {
    expect(
      await rejection(solo([{ tool: 'search', input: { q: 1 } }, 'Done.'], { throwOnError: false })),
    ).toMatchInlineSnapshot(`
      UsageError: script.solo[0]: the framework refused solo's call to search.
      Invalid input for tool search: Type validation failed: Value: {"q":1}.
      Error message: [
        {
          "expected": "string",
          "code": "invalid_type",
          "path": [
            "q"
          ],
          "message": "Invalid input: expected string, received number"
        }
      ]
      Fix the call, or add \`refused: true\` to test how the team recovers.

      Run stopped after 1 step
        > solo
            search({ q: 1 }) rejected: invalid input
            unfinished
    `);
  });

  test('about a handoff written as a delegation, and the reverse', async () => {
    expect((await strict({ coordinator: [{ delegate: 'writer', input: 'x' }] })).text).toContain(
      'Use { handoff: "writer" }',
    );
    expect((await rejection(delegatingRun({ script: { manager: [{ handoff: 'writer' }] } }))).text).toContain(
      'Use { delegate: "writer", input }',
    );
  });

  test('about `refused` on a call that is accepted, which then does not run', async () => {
    const execute = vi.fn();
    const team = member('solo', { tools: { work: looseTool(execute) } });
    expect(
      await rejection(run(team, 'Go', { script: { solo: [{ tool: 'work', refused: true }, 'Done.'] } })),
    ).toMatchInlineSnapshot(`
      UsageError: script.solo[0] says \`refused: true\`, but the framework accepted solo's call to work.

      Run stopped after 1 step
        > solo
            work({}) pending
            unfinished
    `);
    expect(execute).not.toHaveBeenCalled();
    expect((await strict({ coordinator: [{ handoff: 'writer', refused: true }, 'Done.'] })).text).toContain(
      'the framework accepted',
    );
  });

  test('about turns left over, unless they are allowed', async () => {
    const script = { coordinator: ['Done.', { handoff: 'writer' }], writer: ['Hi', 'Bye'] };
    expect(await strict(script)).toMatchInlineSnapshot(`
      UsageError: The run completed with scripted turns left over:
        coordinator left 1 turn, from script.coordinator[1]: { handoff: "writer" }
        writer never ran, and left 2 turns, from script.writer[0]: "Hi"
      Remove them, or pass \`leftover: 'allow'\`.

      Run completed in 1 step
          coordinator
            "Done."
    `);
    expect((await contentRun({ script, leftover: 'allow' })).text).toBe('Done.');
  });

  test('about a function that throws or returns no turn', async () => {
    const error = new Error('Unexpected');
    expect((await errorOf(solo(() => Promise.reject(error), { throwOnError: false }))).cause).toBe(error);
    expect((await rejection(solo(() => {}))).text).toContain(
      'script.solo({ agent: "solo", step: 0 }) must be a string',
    );
  });
});

test('a malformed script is refused before anything runs', async () => {
  const turns = [
    5,
    [],
    ['a', 'b'],
    {},
    { tol: 'search' },
    { tool: 'search', args: {} },
    { tool: 'a', handoff: 'b' },
    { tool: '' },
    { delegate: 'a' },
    { tool: 'a', input: { n: 1n } },
    { output: 1, text: 'a' },
    { error: { status: 200 } },
    { text: 'a', usage: { prompt: 1 } },
    { text: 'a', delay: -1 },
  ];
  const scripts = [['Hi'], { writer: 'Hi' }, ...turns.map((turn) => ({ writer: [turn] }))];
  const errors = await Promise.all(scripts.map((script) => errorOf(run(contentTeam(), 'Go', { script }))));
  expect(shown(errors.map(({ message }) => message).join('\n'))).toMatchInlineSnapshot(`
    script must be an object of agent names and their turns, such as { writer: ['Done.'] }, but it is ["Hi"].
    script.writer must be a list of turns, such as ['Done.'], or a function, but it is "Hi".
    script.writer[0] must be a string, an object such as { tool, input } or a list of calls, but it is 5.
    script.writer[0] is an empty list of calls. Add a call, or answer with a string.
    script.writer[0][0] must be a call such as { tool, input }, because a list inside the turns makes parallel calls, but it is "a".
    script.writer[0] needs one of tool, handoff, delegate, calls, output, error, disconnect, text, but it is {}.
    script.writer[0]: unknown field \`tol\`. Did you mean \`tool\`?
    script.writer[0]: unknown field \`args\`. The fields are tool, input, rawInput, refused, returns, throws, text, usage, delay.
    script.writer[0] has both \`tool\` and \`handoff\`. Give each its own turn, or list parallel calls as [call, call].
    script.writer[0]: \`tool\` must be a string that is not empty, but it is "".
    script.writer[0]: \`input\` must be the task, as a string, but it is undefined.
    script.writer[0].input must be JSON, as a model would write it: it holds 1n.
    script.writer[0] has both \`output\` and \`text\`. A model writes its output as its text: keep one.
    script.writer[0].error: \`status\` must be an HTTP error status, but it is 200.
    script.writer[0].usage: \`completion\` must be a whole number, 0 or more, but it is undefined.
    script.writer[0]: \`delay\` must be a number of milliseconds, 0 or more, but it is -1.
  `);
});

describe('stubs', () => {
  const execute = vi.fn();
  const team = member('solo', { tools: { delete_all: looseTool(execute) } });
  const play = (tools) =>
    run(team, 'Go', {
      script: { solo: [{ tool: 'delete_all', input: { path: '/' } }, 'Done.'] },
      context: { user: 'Ada' },
      tools,
    });

  test('are traced, and the real body never runs', async () => {
    const stub = vi.fn(() => 'nothing');
    expect(await play({ delete_all: stub })).toHaveUsedTool('delete_all', { output: 'nothing' });
    expect(stub).toHaveBeenCalledExactlyOnceWith(
      { path: '/' },
      { agent: 'solo', context: { user: 'Ada' }, signal: expect.any(AbortSignal) },
    );
    expect(execute).not.toHaveBeenCalled();
  });

  test("reach a hidden sub-agent's tools, and the schema still validates", async () => {
    expect(await delegatingRun({ tools: { search: () => 'stub' } })).toHaveUsedTool('search', {
      by: 'analyst',
      output: 'stub',
    });
    const result = await solo([{ tool: 'search', refused: true }, 'Done.'], { tools: { search: () => 'stub' } });
    expect(result.toolCalls).toMatchObject([{ status: 'rejected' }]);
  });

  test('that are misspelt keep the real tool from running', async () => {
    expect(await rejection(play({ delete_al: () => 1 }))).toMatchInlineSnapshot(`
      UsageError: The stub tools.delete_al names no tool. Did you mean delete_all? If both exist, stub both.

      Run stopped after 1 step
        > solo
            delete_all({ path: "/" }) pending
            unfinished
    `);
    expect((await rejection(play({ deleteAll: () => 1 }))).text).toContain('Did you mean delete_all?');
    expect(execute).not.toHaveBeenCalled();
  });

  test('that are misspelt are found though the tool is never called', async () => {
    expect((await rejection(solo(['Done.'], { tools: { serch: () => 1 } }))).text).toContain('Did you mean search?');
  });

  test('must be functions, and cannot replace a transfer', async () => {
    expect(await rejection(play({ delete_all: 'ok' }))).toMatchInlineSnapshot(
      `UsageError: The stub tools.delete_all must be a function, but it is "ok".`,
    );
    expect((await rejection(contentRun({ tools: { transfer_to_writer: () => 1 }, realTools: true }))).text).toContain(
      'names a transfer tool',
    );
  });
});
