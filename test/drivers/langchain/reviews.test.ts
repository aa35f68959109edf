import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  Annotation,
  Command,
  END,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { run } from 'agent-matchers';
import { createDeepAgent, FilesystemBackend, StateBackend } from 'deepagents';
import { createAgent, humanInTheLoopMiddleware, todoListMiddleware, tool } from 'langchain';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { errorOf, fails, passes, throws } from '../../support/messages.ts';

const model = new OwnChatModel();
const schema = z.object({ to: z.string() });
const toolOf = (name, body = ({ to }) => `${name} ${to}`) => tool(body, { name, schema });
const call = (name, to = 'Ada') => ({ tool: name, input: { to } });
const tools = [toolOf('send'), toolOf('find')];

/** The review node asks about each call of `send`, as LangGraph's guide to reviewing tool calls does. */
function reviewed(options, review = true) {
  const next = review ? 'review' : 'tools';
  const builder = new StateGraph(MessagesAnnotation)
    .addNode('clerk', async ({ messages }) => ({ messages: [await model.bindTools(tools).invoke(messages)] }))
    .addNode('tools', new ToolNode(tools));
  if (review)
    builder.addNode(
      'review',
      ({ messages }) => {
        const toolCall = messages.at(-1).tool_calls.find(({ name }) => name === 'send');
        const answer = interrupt({ question: 'Send it?', toolCall });
        if (answer === true || answer.action === 'go') return new Command({ goto: 'tools' });
        return new Command({
          goto: 'clerk',
          update: { messages: [{ role: 'tool', tool_call_id: toolCall.id, content: answer.note ?? 'No' }] },
        });
      },
      { ends: ['tools', 'clerk'] },
    );
  return builder
    .addEdge(START, 'clerk')
    .addConditionalEdges('clerk', ({ messages }) => (messages.at(-1).tool_calls.length > 0 ? next : END), [next, END])
    .addEdge('tools', 'clerk')
    .compile(options);
}

describe.each([
  ['its own checkpointer', () => ({ checkpointer: new MemorySaver() }), 'generate'],
  ['no checkpointer', () => ({}), 'generate'],
  ['no checkpointer, streamed', () => ({}), 'stream'],
])('a graph with %s', (_name, optionsOf, mode) => {
  const sending = { clerk: [call('send'), 'Done.'] };

  test("a node's question is about the calls that it mentions", async () => {
    const result = await run(reviewed(optionsOf()), 'Go', { mode, script: { clerk: [[call('find'), call('send')]] } });
    expect(result.interrupts).toMatchObject([{ name: 'review', by: 'review', payload: { question: 'Send it?' } }]);
    passes(result, (it) => it.toHaveRequestedApproval('send', { by: 'clerk', times: 1 }));
    passes(result, (it) => it.toHaveRequestedApproval('review', { input: { question: 'Send it?' } }));
    fails(result, (it) => it.toHaveRequestedApproval('find'));
  });

  test.each([
    [true, 'granted', 'ok'],
    [false, 'denied', 'rejected'],
    [{ resume: { action: 'go' } }, 'granted', 'ok'],
    [{ resume: { note: 'Ask Bo first' } }, 'denied', 'rejected'],
  ])('the answer %j is %s, in the run and in one that resumes it', async (answer, approval, status) => {
    const graph = reviewed(optionsOf());
    const approve = vi.fn(() => answer);
    const after = await run(graph, 'Go', { mode, script: { clerk: [call('send')] } });
    const resume = () => run(graph, null, { mode, after, approve, script: { clerk: ['Done.'] } });
    for (const result of [await run(graph, 'Go', { mode, script: sending, approve }), await resume(), await resume()]) {
      expect(result).toHaveUsedTool('send', { by: 'clerk', approval, status, times: 1 });
      expect(result).toHaveInvolvedAgents(['clerk', 'review'], { exact: true });
      expect(result).toHaveRequestedApproval('review', { times: 1 });
      expect([result.text, result.steps.length > 0, result.state.messages.length]).toEqual(['Done.', true, 4]);
    }
    expect(approve.mock.calls.map(([{ name, payload }]) => [name, payload.question])).toEqual(
      Array(3).fill(['review', 'Send it?']),
    );
  });

  test('a node that pauses twice gets each answer, and an outline shows both', async () => {
    const graph = new StateGraph(Annotation.Root({ draft: Annotation(), notes: Annotation() }))
      .addNode('edit', ({ draft }) => ({ notes: [interrupt(`Title for ${draft}?`), interrupt('Publish?')] }))
      .addEdge(START, 'edit')
      .compile(optionsOf());
    const approve = ({ payload }) => (payload === 'Publish?' ? false : { resume: 'Otters' });
    const result = await run(graph, { state: { draft: 'A' } }, { mode, approve });
    expect(result.state.notes).toEqual(['Otters', false]);
    expect(result.outline({ approvals: true })).toContain(
      '  edit paused with "Title for A?" (approval requested)\n  edit paused with "Publish?" (approval denied)\n',
    );
    for (const answer of [{ deny: 'No' }, { input: {} }])
      expect((await errorOf(run(graph, { state: {} }, { mode, approve: () => answer }))).message).toContain(
        "which the app's own interrupt() cannot express. Return true, false or { resume }.",
      );
  });

  test('a tool that asks by itself has run whatever the answer was', async () => {
    const team = createAgent({
      name: 'clerk',
      model,
      tools: [toolOf('send', ({ to }) => `${interrupt({ ask: to })}`)],
      ...optionsOf(),
    });
    const after = await run(team, 'Go', { mode, script: { clerk: [call('send')] } });
    expect(after.interrupts).toEqual([
      { name: 'send', by: 'clerk', input: { to: 'Ada' }, payload: { ask: 'Ada' }, status: 'pending' },
    ]);
    const answering = (answer) => run(team, null, { mode, after, approve: () => answer, script: { clerk: ['Done.'] } });
    expect(await answering(false)).toHaveUsedTool('send', { approval: 'denied', output: 'false' });
    expect(await answering({ resume: 'yes' })).toHaveUsedTool('send', { approval: 'granted', output: 'yes' });
    const unclear = await answering({ resume: 'maybe' });
    expect(unclear).toHaveRequestedApproval('send');
    throws(unclear, (it) => it.toHaveUsedTool('send', { approval: 'granted' }), 'never reported its approval');
  });

  test.each([
    [true, 'granted'],
    [{ deny: 'Not now' }, 'denied'],
  ])('a breakpoint answered with %j is %s', async (answer, approval) => {
    const graph = reviewed({ ...optionsOf(), interruptBefore: ['tools'] }, false);
    const after = await run(graph, 'Go', { mode, script: { clerk: [call('send')] } });
    expect(after.interrupts).toMatchObject([{ name: 'send', by: 'clerk' }]);
    const approve = () => answer;
    const resume = () => run(graph, null, { mode, after, approve, script: { clerk: ['Done.'] } });
    for (const result of [await run(graph, 'Go', { mode, script: sending, approve }), await resume(), await resume()]) {
      expect(result).toHaveUsedTool('send', { by: 'clerk', approval, times: 1 });
      expect(result).toHavePrompted('clerk', answer.deny ?? 'send Ada');
    }
  });

  test('a breakpoint before a node without calls is a pause of that node', async () => {
    const graph = new StateGraph(Annotation.Root({ n: Annotation() }))
      .addNode('draft', () => ({ n: 1 }))
      .addNode('publish', () => ({ n: 2 }))
      .addEdge(START, 'draft')
      .addEdge('draft', 'publish')
      .compile({ ...optionsOf(), interruptBefore: ['publish'] });
    const after = await run(graph, { state: { n: 0 } }, { mode });
    expect([after.interrupts.map(({ name }) => name), after.state]).toEqual([['publish'], { n: 1 }]);
    const result = await run(graph, null, { mode, after, approve: () => true });
    expect(result.state).toEqual({ n: 2 });
    expect(result.outline({ approvals: true })).toContain('publish paused (approval granted)');
  });

  test.each(['batched', 'per_call'])('%s middleware gets an answer for each call', async (interruptMode) => {
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: true }, interruptMode })];
    const team = createAgent({ name: 'clerk', model, tools, middleware, ...optionsOf() });
    const script = { clerk: [[call('send'), call('find'), call('send', 'Bo')], 'Done.'] };
    const result = await run(team, 'Go', {
      mode,
      script,
      approve: ({ input }) => input.to === 'Bo' || { input: { to: 'Cy' } },
    });
    expect(result.toolCalls.map(({ output, approval }) => [output, approval])).toEqual([
      ['send Cy', 'granted'],
      ['find Ada', undefined],
      ['send Bo', 'granted'],
    ]);
    const approve = () => ({ resume: { type: 'respond', message: 'I sent it myself' } });
    const answered = await run(team, 'Go', { mode, script: sending, approve });
    expect(answered).toHavePrompted('clerk', 'I sent it myself');
    expect(answered).not.toHaveUsedTool('send');
  });

  test("a deep agent's sub-agent is resumed where it stopped", async () => {
    const subagents = [
      { name: 'mailer', description: 'Mails', systemPrompt: 'Mail.', tools, interruptOn: { send: true } },
    ];
    const team = createDeepAgent({ name: 'main', model, subagents, ...optionsOf() });
    const after = await run(team, 'Go', {
      mode,
      script: { main: [{ delegate: 'mailer', input: 'Mail Ada' }], mailer: [call('send')] },
    });
    expect(after.interrupts).toMatchObject([{ name: 'send', by: 'mailer' }]);
    for (const answer of [true, false]) {
      const result = await run(team, null, {
        mode,
        after,
        approve: () => answer,
        script: { main: ['Done.'], mailer: ['Mailed.'] },
      });
      expect(result).toHaveUsedTool('send', { by: 'mailer', approval: answer ? 'granted' : 'denied', times: 1 });
      expect(result).toDelegateTo('mailer', { from: 'main', output: 'Mailed.' });
      expect(result).toHavePrompted('main', 'Go');
    }
  });
});

test('a decision that the middleware does not allow is a mistake in the test', async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: { allowedDecisions: ['approve', 'reject'] } } })];
  const running = run(createAgent({ name: 'clerk', model, tools, middleware }), 'Go', {
    script: { clerk: [call('send')] },
    approve: () => ({ input: {} }),
  });
  expect(await errorOf(running)).toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining('`allowedDecisions` are only: approve, reject'),
  });
});

test('a function that answers for itself has its approvals in the trace', async () => {
  const graph = reviewed({ checkpointer: new MemorySaver() });
  const config = { configurable: { thread_id: 't' } };
  const team = async (content) => {
    await graph.invoke({ messages: content }, config);
    return graph.invoke(new Command({ resume: true }), config);
  };
  expect(await run(team, 'Go', { script: { clerk: [call('send'), 'Done.'] } })).toHaveUsedTool('send', {
    approval: 'granted',
  });
});

describe('with realTools: false', () => {
  const writing = { tool: 'write_file', input: { file_path: '/a.txt', content: 'A' } };
  const go = (team, ...turns) => run(team, 'Go', { realTools: false, script: { main: [...turns, 'Done.'] } });

  test.each([undefined, new StateBackend()])("the framework's tools in memory run", async (backend) => {
    const team = createDeepAgent({ name: 'main', model, backend, middleware: [todoListMiddleware()] });
    const result = await go(team, writing, { tool: 'ls' }, { tool: 'write_todos', input: { todos: [] } });
    expect(result).toHaveUsedTool('ls', { output: /a\.txt/ });
  });

  test('the same tools on a disk do not, nor does a namesake or a tool that only sounds like a transfer', async () => {
    const rootDir = mkdtempSync(join(tmpdir(), 'files-'));
    onTestFinished(() => rmSync(rootDir, { recursive: true }));
    const own = createAgent({ name: 'main', model, tools: [toolOf('ls'), toolOf('transfer_to_savings')] });
    const onDisk = createDeepAgent({
      name: 'main',
      model,
      backend: new FilesystemBackend({ rootDir, virtualMode: true }),
    });
    for (const [team, turn] of [
      [onDisk, writing],
      [own, call('ls')],
      [own, call('transfer_to_savings')],
    ])
      expect((await errorOf(go(team, turn))).message).toContain(
        `main called ${turn.tool}, which \`realTools\` does not allow`,
      );
    expect(readdirSync(rootDir)).toEqual([]);
  });
});

test('a state that a node changes in place before its pause resumes as with a checkpointer', async () => {
  const stateAfter = async (options) => {
    const graph = new StateGraph(Annotation.Root({ log: Annotation() }))
      .addNode('draft', () => ({ log: ['draft'] }))
      .addNode('review', ({ log }) => {
        log.push('review');
        interrupt('Fine?');
        return { log };
      })
      .addEdge(START, 'draft')
      .addEdge('draft', 'review')
      .compile(options);
    return (await run(graph, { state: { log: [] } }, { approve: () => true })).state;
  };
  expect(await stateAfter({})).toEqual({ log: ['draft', 'review'] });
  expect(await stateAfter({ checkpointer: new MemorySaver() })).toEqual({ log: ['draft', 'review'] });
});

test('a question that quotes one of two calls of a tool is not about the other', async () => {
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('clerk', async ({ messages }) => ({ messages: [await model.bindTools(tools).invoke(messages)] }))
    .addNode('review', ({ messages }) => void interrupt(`Shall I send it to ${messages.at(-1).tool_calls[0].args.to}?`))
    .addEdge(START, 'clerk')
    .addEdge('clerk', 'review')
    .compile();
  const result = await run(graph, 'Go', { script: { clerk: [[call('send'), call('send', 'Eve')]] } });
  expect(result).toHaveRequestedApproval('send', { input: { to: 'Ada' } });
  expect(result).not.toHaveRequestedApproval('send', { input: { to: 'Eve' } });
});

test.each(['legal', 'finance'])('parallel pauses have one order, also when %s is the last', async (slow) => {
  const asking = (name) => async () => {
    if (name === slow) await new Promise((resolve) => setTimeout(resolve, 10));
    interrupt(name);
  };
  const graph = new StateGraph(Annotation.Root({ topic: Annotation() }))
    .addNode('legal', asking('legal'))
    .addNode('finance', asking('finance'))
    .addEdge(START, 'legal')
    .addEdge(START, 'finance')
    .compile();
  const { interrupts } = await run(graph, { state: { topic: 'a' } });
  expect(interrupts.map(({ name }) => name)).toEqual(['finance', 'legal']);
});

test('realTools lets a tool that is named after a node run only if it makes a Command', async () => {
  const graphWith = (body) => {
    const own = [toolOf('transfer_to_savings', body)];
    return new StateGraph(MessagesAnnotation)
      .addNode('clerk', async ({ messages }) => ({ messages: [await model.bindTools(own).invoke(messages)] }))
      .addNode('tools', new ToolNode(own), { ends: ['savings'] })
      .addNode('savings', () => ({}))
      .addEdge(START, 'clerk')
      .addEdge('clerk', 'tools')
      .compile();
  };
  const options = { script: { clerk: [call('transfer_to_savings')] }, realTools: false };
  const pay = vi.fn();
  expect((await errorOf(run(graphWith(pay), 'Go', options))).message).toContain('`realTools` does not allow');
  expect(pay).not.toHaveBeenCalled();
  expect(
    await run(
      graphWith(() => new Command({ goto: 'savings' })),
      'Go',
      options,
    ),
  ).toHandoffTo('savings');
});
