import { createRequire } from 'node:module';
import { createOpenAI } from '@ai-sdk/openai';
import { createDurableAgent } from '@mastra/core/agent/durable';
import { Mastra } from '@mastra/core/mastra';
import { NoOpObservability } from '@mastra/core/observability';
import { InMemoryStore } from '@mastra/core/storage';
import { Memory } from '@mastra/memory';
import { describeTeam, run } from 'agent-matchers';
import { hasToolCall, stepCountIs, wrapLanguageModel } from 'ai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../../conformance/frameworks/ai-sdk.ts';
import { agentOf, mastra, modelOf, registered, toolOf } from '../../conformance/frameworks/mastra.ts';
import { errorOf } from '../../support/messages.ts';
import { cassettePath, modelServer } from '../../support/model-server.ts';
import { ownModel } from '../../support/models.ts';
import { call, lines, schema, search } from './support.ts';

const clerk = (rest) => mastra.build({ name: 'clerk', tools: { search }, ...rest });
const done = { clerk: ['Done.'] };
const searched = { clerk: [call('search'), 'Done.'] };
const messageOf = async (running) => (await errorOf(running)).message;

describe.each(['generate', 'stream'])('a Mastra agent, in mode %s', (mode) => {
  const go = (team, options, prompt = 'Go') => run(team, prompt, { mode, ...options });

  test.each([
    ['the default cap', {}, 'step-limit', 5],
    ['a count of steps', { stopWhen: stepCountIs(2) }, 'step-limit', 2],
    ['a final tool', { stopWhen: hasToolCall('search') }, 'completed', 1],
    ['a hook that says stop', { onIterationComplete: () => ({ continue: false }) }, 'completed', 1],
  ])('ends at %s', async (_what, defaultOptions, status, steps) => {
    const result = await go(clerk({ defaultOptions }), { script: { clerk: () => call('search') } });
    expect([result.status, result.steps.length]).toEqual([status, steps]);
  });

  test.each(['x', ''])('of parallel calls with the id %j Mastra runs one, which gets its own result', async (id) => {
    const model = ownModel(
      ['A', 'B'].map((q) => ({ tool: 'look', id, input: { q } })),
      'Done.',
    );
    const execute = vi.fn();
    const team = clerk({ model, tools: { look: { schema: z.object({ q: z.string() }), execute } } });
    const result = await go(team, { tools: { look: ({ q }) => `About ${q}.` } });
    const [ran, dropped] = ['ok', 'rejected'].map((wanted) => result.toolCalls.find(({ status }) => status === wanted));
    expect(ran.output).toBe(`About ${ran.input.q}.`);
    expect([ran.input.q, dropped.input.q].sort()).toEqual(['A', 'B']);
    expect(execute).not.toHaveBeenCalled();
  });

  test('an answer in the last step allowed is no cap, and is the whole text', async () => {
    const script = { clerk: [{ ...call('search'), text: 'Let me look.' }, 'Done.'] };
    expect(await go(clerk({ maxSteps: 2 }), { script })).toMatchObject({ status: 'completed', text: 'Done.' });
  });

  test.each([
    [z.array(z.number()), [1, 2]],
    [z.enum(['yes', 'no']), 'no'],
  ])('a list or a choice is scripted as its plain value', async (output, value) => {
    expect((await go(clerk({ output }), { script: { clerk: [{ output: value }] } })).output).toEqual(value);
  });

  test('an output that its schema refuses fails the run', async () => {
    const script = { clerk: [{ output: { q: 1 } }] };
    const result = await go(clerk({ output: schema }), { script, throwOnError: false });
    expect(result.outline()).toMatch(/^Run failed\n {2}clerk\n.*failed: "Structured output validation failed/s);
  });

  test('a model that structures the answer is a sub-agent', async () => {
    const defaultOptions = { structuredOutput: { schema, model: modelOf() } };
    const script = { clerk: ['It is a.'], 'structured-output-structurer': [{ output: { q: 'a' } }] };
    const result = await go(clerk({ defaultOptions }), { script });
    expect(result.output).toEqual({ q: 'a' });
    expect(result).toDelegateTo('structured-output-structurer', { from: 'clerk' });
  });

  test('each step has the settings that prepareStep gave it, and a tool that it adds has its stub', async () => {
    const execute = vi.fn();
    const added = { late: toolOf('late', { schema, execute }), raw: { inputSchema: schema, execute } };
    const prepareStep = ({ stepNumber, tools }) =>
      stepNumber === 0
        ? { tools: { ...tools, ...added }, activeTools: ['late', 'raw'], toolChoice: 'required' }
        : { model: 'openai/gpt-5', toolChoice: 'none' };
    const team = clerk({ defaultOptions: { prepareStep } });
    const tools = { late: () => 'one', raw: () => 'two' };
    const result = await go(team, { script: { clerk: [[call('late'), call('raw')], 'Done.'] }, tools });
    expect(result.steps.map(({ model, toolChoice }) => [model, toolChoice])).toEqual([
      ['mock-model-id', 'required'],
      ['gpt-5', 'none'],
    ]);
    expect(result.steps[0].tools).toEqual(['late', 'raw']);
    expect([result.toolCalls.map(({ output }) => output), execute.mock.calls]).toEqual([['one', 'two'], []]);
    expect(await messageOf(go(team, { script: { clerk: () => call('late') }, tools }))).toContain("choice is 'none'");
  });

  describe('processors', () => {
    test('change what is prompted and what is answered, and their agents are sub-agents', async () => {
      const guard = agentOf({ name: 'guard' });
      const rewritten = (messages, from, to) =>
        messages.map((message) => JSON.parse(JSON.stringify(message).replaceAll(from, to)));
      const processor = (method, from, to) => ({
        id: method,
        async [method]({ messages }) {
          await guard.generate(method);
          return rewritten(messages, from, to).map((message) => ({
            ...message,
            createdAt: new Date(message.createdAt),
          }));
        },
      });
      const team = clerk({
        inputProcessors: [processor('processInput', 'card 4242', 'a card')],
        outputProcessors: [processor('processOutputResult', 'darn', 'oh')],
      });
      const result = await go(team, { script: { clerk: ['Well, darn.'], guard: () => 'Fine.' } }, 'Charge card 4242');
      expect(result).not.toHavePrompted('clerk', 'card 4242');
      expect(result).toDelegateTo('guard', { from: 'clerk', times: 2 });
      expect(result.text).toBe('Well, oh.');
      expect(result).toBeAnsweredBy('clerk');
      expect(result.outline()).not.toContain('returned');
    });

    test.each([
      ['inputProcessors', 'processInput', 0],
      ['inputProcessors', 'processInputStep', 0],
      ['outputProcessors', 'processOutputStream', 1],
      ['outputProcessors', 'processOutputStep', 1],
      ['outputProcessors', 'processOutputResult', 1],
    ])('a tripwire in %s, %s, fails the run', async (list, method, steps) => {
      const team = clerk({ [list]: [{ id: 'guard', [method]: ({ abort }) => abort('Off topic') }] });
      const result = await go(team, { script: done, throwOnError: false });
      expect([result.status, result.error?.name, result.steps.length]).toEqual(['failed', 'TripWire', steps]);
      expect(result.outline()).toContain('    failed: "Off topic"');
    });

    test('the calls of a reply that is sent back never count as used', async () => {
      const processOutputStep = ({ toolCalls, abort, messages }) =>
        toolCalls ? abort('No tools', { retry: true }) : messages;
      const team = clerk({ outputProcessors: [{ id: 'strict', processOutputStep }], maxProcessorRetries: 1 });
      const result = await go(team, { script: searched });
      expect(result.toolCalls).toMatchObject([{ name: 'search', status: 'rejected' }]);
      expect([result.status, result.text]).toEqual(['completed', 'Done.']);
    });
  });

  test.each([
    ['maxRetries', { maxRetries: 1 }],
    ['a fallback', { model: [{ model: modelOf() }, { model: modelOf() }] }],
  ])('a failure that %s makes up for is one step', async (_what, settings) => {
    const result = await go(clerk(settings), { script: { clerk: [{ error: 'Overloaded' }, 'Done.'] } });
    expect([result.status, result.text, result.steps.length]).toEqual(['completed', 'Done.', 1]);
    expect(result).not.toHaveNoErrors();
  });

  test.each(['openai/gpt-5', 'anthropic/claude-sonnet-4-5', 'google/gemini-2.5-flash'])(
    'the model %s needs no key, in process or over HTTP',
    async (model) => {
      for (const transport of ['memory', 'http']) {
        const failures = transport === 'http' ? [{ error: { status: 500 } }] : [];
        const result = await go(clerk({ model }), { script: { clerk: [...failures, ...searched.clerk] }, transport });
        expect([result.text, result.steps.map((step) => step.model)]).toEqual([
          'Done.',
          Array(2).fill(model.split('/')[1]),
        ]);
      }
    },
  );

  describe('tools', () => {
    test("the app's hooks run around a stub, and a call that one answers is not used", async () => {
      const afterToolCall = vi.fn();
      const beforeToolCall = ({ input }) => (input.q === 'b' ? { proceed: false, output: 'No.' } : undefined);
      const result = await go(clerk({ hooks: { beforeToolCall, afterToolCall } }), {
        script: { clerk: [call('search'), call('search', 'b'), 'Done.'] },
        tools: { search: () => 'stub' },
      });
      expect(result.toolCalls.map(({ status }) => status)).toEqual(['ok', 'rejected']);
      expect(afterToolCall.mock.calls).toMatchObject([[{ output: 'stub' }]]);
    });

    test('a result that its schema refuses is an error, and a missing context keeps the body from running', async () => {
      const tools = {
        odd: { ...search, outputSchema: z.number() },
        mine: { ...search, requestContextSchema: z.object({ user: z.string() }) },
      };
      const result = await go(clerk({ tools }), { script: { clerk: [call('odd'), call('mine'), 'Sorry.'] } });
      expect(result.toolCalls.map(({ status }) => status)).toEqual(['error', 'rejected']);
    });

    test('one that the model calls by its id still has its stub', async () => {
      const execute = vi.fn();
      const tools = { search: toolOf('web-search', { schema, execute }) };
      const team = clerk({ tools, brain: (results) => (results ? 'Done.' : call('web-search')) });
      const result = await go(team, { tools: { search: () => 'stub' } });
      expect([result.toolCalls, execute.mock.calls]).toMatchObject([[{ name: 'search', output: 'stub' }], []]);
    });

    test('its id is an error, in a stub and in a matcher', async () => {
      const execute = vi.fn();
      const team = clerk({ tools: { search: toolOf('web-lookup', { schema, execute }) } });
      expect(await messageOf(go(team, { script: searched, tools: { 'web-lookup': () => 1 } }))).toContain(
        'Did you mean search?',
      );
      expect(execute).not.toHaveBeenCalled();
      const result = await go(team, { script: searched });
      expect(() => expect(result).not.toHaveUsedTool('web-lookup')).toThrow('did you mean search?');
    });

    test('one without a body waits for the app, unless it has a stub', async () => {
      const team = clerk({ tools: { search: { schema } } });
      const waiting = await go(team, { script: searched });
      expect([waiting.status, waiting.interrupts.map(({ name }) => name)]).toEqual(['interrupted', ['search']]);
      expect(await messageOf(go(team, { after: waiting, approve: () => true }, null))).toContain('Stub the tool');
      expect((await go(team, { script: searched, tools: { search: () => 'stub' } })).text).toBe('Done.');
      const script = { clerk: [{ ...call('search'), returns: 'own' }, 'Done.'] };
      expect(await messageOf(go(team, { script }))).toContain('a single call cannot be stubbed');
    });

    test("one that another tool's code calls has its stub", async () => {
      const execute = vi.fn();
      const inner = toolOf('inner', { schema, execute });
      const tools = { inner, search: { schema, execute: (input, context) => inner.execute(input, context) } };
      const result = await go(clerk({ tools }), { script: searched, tools: { inner: () => 'stub' } });
      expect(result).toHaveUsedTool('inner', { by: 'clerk', output: 'stub', times: 1 });
      expect(execute).not.toHaveBeenCalled();
    });

    test('one that suspends asks `approve`, in this run or a later one', async () => {
      const execute = (_input, { agent }) => agent.resumeData?.size ?? agent.suspend({ question: 'Which size?' });
      const team = clerk({ tools: { search: { schema, execute } } });
      const approve = () => ({ resume: { size: 'XL' } });
      const after = await go(team, { script: searched });
      expect(after.interrupts).toMatchObject([{ name: 'search', by: 'clerk', payload: { question: 'Which size?' } }]);
      for (const result of [
        await go(team, { script: searched, approve }),
        await go(team, { script: done, approve, after }, null),
      ]) {
        expect(result.outline()).toBe(
          lines('Run completed', '  clerk', '    search({ q: "a" }) = "XL" (approval requested)', '    "Done."'),
        );
        expect(result).toHaveRequestedApproval('search', { times: 1 });
      }
    });

    test('one at the provider needs a stub under a script', async () => {
      const team = clerk({ model: 'openai/gpt-5', tools: { web_search: createOpenAI().tools.webSearch() } });
      const script = { clerk: [{ tool: 'web_search' }, 'Done.'] };
      const result = await go(team, { script, tools: { web_search: () => 'Otters.' } });
      expect(result.outline()).toBe('Run completed\n  clerk\n    web_search({}) = "Otters."\n    "Done."');
      expect(await messageOf(go(team, { script }))).toContain('runs at the provider');
    });

    test('they read the context and write to it', async () => {
      const execute = (_input, { requestContext }) => requestContext.set('seen', requestContext.get('user'));
      const result = await go(clerk({ tools: { search: { schema, execute } } }), {
        script: searched,
        context: { user: 'Ada' },
      });
      expect(result.context).toEqual({ user: 'Ada', seen: 'Ada' });
    });
  });

  test('two sub-agents that both wait are resumed in a later run', async () => {
    const refund = { schema, execute: ({ q }) => `Paid ${q}`, needsApproval: true };
    const team = clerk({ subAgents: ['north', 'south'].map((name) => ({ name, tools: { refund } })) });
    const tasks = ['north', 'south'].map((delegate) => ({ delegate, input: 'Refund' }));
    const after = await go(team, {
      script: { clerk: [tasks], north: [call('refund', 'n')], south: [call('refund', 's')] },
    });
    expect(after.interrupts.map(({ by }) => by)).toEqual(['north', 'south']);
    const result = await go(team, { after, approve: ({ by }) => by === 'south', script: { '*': ['Done.'] } }, null);
    expect(result.status).toBe('completed');
    expect(result).toHaveUsedTool('refund', { by: 'north', approval: 'denied', status: 'rejected', times: 1 });
    expect(result).toHaveUsedTool('refund', { by: 'south', approval: 'granted', output: 'Paid s', times: 1 });
  });

  describe('memory', () => {
    const remembering = (options) => clerk({ memory: new Memory({ storage: new InMemoryStore(), options }) });

    test('holds the conversation, as far as its own settings allow', async () => {
      const team = remembering({ lastMessages: 2 });
      const say = (prompt, after) => go(team, { after, script: done }, prompt);
      const first = await say('I am Ada.');
      const second = await say('I like otters.', first);
      const third = await say('Who am I?', second);
      expect(second.steps[0].prompt.filter(({ content }) => content.includes('I am Ada.'))).toHaveLength(1);
      expect(third).toHavePrompted('clerk', 'I like otters.');
      expect(third).not.toHavePrompted('clerk', 'I am Ada.');
      expect(await say('Hello')).not.toHavePrompted('clerk', 'otters');
      expect(await messageOf(say('Again', first))).toContain("clerk's memory has moved on");
    });

    test('working memory is written without an entry in realTools', async () => {
      const team = remembering({ workingMemory: { enabled: true } });
      const script = { clerk: [{ tool: 'updateWorkingMemory', input: { memory: 'Shoe size 38' } }, 'Noted.'] };
      const after = await go(team, { script, realTools: false });
      expect(
        (await go(team, { after, script: done })).steps[0].prompt.filter(({ role }) => role === 'system'),
      ).toContainEqual({
        role: 'system',
        content: expect.stringContaining('Shoe size 38'),
      });
    });

    test("a thread's title is a sub-agent's work, which a script may leave out", async () => {
      const team = clerk({
        brain: () => 'Hi.',
        memory: new Memory({ storage: new InMemoryStore(), options: { generateTitle: true } }),
      });
      const live = await go(team);
      expect([live.tokens.total, live.text]).toEqual([30, 'Hi.']);
      expect(live).toDelegateTo('thread-title');
      expect((await go(team, { script: done })).steps).toHaveLength(1);
    });
  });
});

describe("in the app's own code", () => {
  test.each([
    ['its result', (agent) => agent.generate('Go')],
    ['its stream', (agent) => agent.stream('Go')],
    ['its chunks', async (agent) => (await agent.stream('Go')).fullStream],
    ['its text', async (agent) => (await agent.stream('Go', { untilIdle: true })).textStream],
  ])('a function returns %s', async (_what, ask) => {
    const result = await run(() => ask(clerk()), 'Go', { script: searched });
    expect(result.outline()).toBe('Run completed\n  clerk\n    search({ q: "a" }) = "About a."\n    "Done."');
    expect(result.text).toBe('Done.');
  });

  test('agents that stream one after another hand off', async () => {
    const [first, second] = [clerk(), mastra.build({ name: 'writer' })];
    const team = async (prompt) => (await second.stream(await (await first.stream(prompt)).text)).text;
    const result = await run(team, 'Go', { script: { ...done, writer: ['Written.'] } });
    expect(result.handoffs).toEqual([{ from: 'clerk', to: 'writer', via: 'code' }]);
  });

  test('a function that answers a request itself has one call', async () => {
    const agent = clerk({ tools: { search: { ...search, needsApproval: true } } });
    const team = async (prompt) => agent.approveToolCallGenerate({ runId: (await agent.generate(prompt)).runId });
    expect((await run(team, 'Go', { script: searched })).outline()).toBe(
      lines('Run completed', '  clerk', '    search({ q: "a" }) = "About a." (approval granted)', '    "Done."'),
    );
  });

  test("a tool's result that the app sends counts as its use, but does not show whether it threw", async () => {
    const agent = clerk({ tools: { search: { schema } } });
    const team = async (prompt) => {
      const { response, toolCalls } = await agent.generate(prompt);
      const { toolCallId, toolName } = toolCalls[0].payload;
      const content = [{ type: 'tool-result', toolCallId, toolName, output: { type: 'text', value: 'Found.' } }];
      return agent.generate([{ role: 'user', content: prompt }, ...response.messages, { role: 'tool', content }]);
    };
    const result = await run(team, 'Go', { script: searched });
    expect(result.status).toBe('completed');
    expect(result).toHaveUsedTool('search', { output: 'Found.', times: 1 });
    expect(() => expect(result).toHaveNoErrors()).toThrow(/does not say whether the tool threw/);
  });

  test("it is a sub-agent under another framework's tool, and the other way round", async () => {
    const asking = (framework, agent) => ({ ask: { schema, execute: ({ q }) => framework.ask(agent, q) } });
    const middle = mastra.build({ name: 'middle', tools: asking(aiSdk, aiSdk.build({ name: 'inner' })) });
    const outer = aiSdk.build({ name: 'outer', tools: asking(mastra, middle) });
    const script = { outer: [call('ask'), 'Three.'], middle: [call('ask', 'b'), 'Two.'], inner: ['One.'] };
    expect((await run(outer, 'Go', { script })).delegations).toEqual([
      { from: 'outer', to: 'middle', input: 'a', output: 'Two.' },
      { from: 'middle', to: 'inner', input: 'b', output: 'One.' },
    ]);
  });
});

test('a prompt may have a system message, a picture and a tool result', async () => {
  const about = { toolCallId: '1', toolName: 'search' };
  const prompt = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'Look it up.' },
    { role: 'assistant', content: [{ type: 'tool-call', ...about, input: { q: 'a' } }] },
    { role: 'tool', content: [{ type: 'tool-result', ...about, output: { type: 'text', value: 'An otter.' } }] },
    {
      role: 'user',
      content: [
        { type: 'text', text: 'This one?' },
        { type: 'image', image: 'data:image/png;base64,iVBORw0KGgoAAAAN' },
      ],
    },
  ];
  const team = clerk();
  const first = await run(team, prompt, { script: { clerk: ({ input }) => input } });
  expect([first.text, first.toolCalls]).toEqual(['This one?', []]);
  expect(first.outline()).toContain('attached [image/png, 12 bytes]');
  const second = await run(team, 'Thanks', { after: first, script: done });
  for (const text of ['Be brief.', 'An otter.', 'This one?']) expect(second).toHavePrompted('clerk', text);
});

test('what is recorded for a model by name replays without its key, which recording needs', async () => {
  const { url, requests } = await modelServer(() => 'Hi.');
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('NEBIUS_BASE_URL', `${url}/v1`);
  const team = clerk({ model: 'nebius/any' });
  const path = cassettePath();
  const go = (record) => run(team, 'Go', { cassette: { path, record } });
  expect(await messageOf(go('all'))).toContain('Set NEBIUS_API_KEY');
  vi.stubEnv('NEBIUS_API_KEY', 'key-0123456789');
  await go('all');
  vi.stubEnv('NEBIUS_API_KEY', undefined);
  expect([(await go('none')).text, requests.length]).toEqual(['Hi.', 1]);
});

test('behind middleware, only a request shows the prompt', async () => {
  const transformParams = ({ params }) =>
    JSON.parse(JSON.stringify({ ...params, abortSignal: undefined }).replace('card 4242', 'a card'));
  const go = (model) =>
    run(clerk({ model: wrapLanguageModel({ model, middleware: { transformParams } }) }), 'Charge card 4242', {
      script: done,
    });
  const provided = await go(createOpenAI({ baseURL: 'http://127.0.0.1:9/v1', apiKey: 'key' }).chat('gpt-4.1'));
  expect(provided).toHavePrompted('clerk', 'Charge a card');
  expect(provided).not.toHavePrompted('clerk', 'card 4242');
  const own = await go(modelOf());
  expect(() => expect(own).toHavePrompted('clerk', 'card 4242')).toThrow('middleware');
});

test("a scripted run starts no scorer and no span of the app's exporters", async () => {
  const observability = Object.assign(new NoOpObservability(), { getSelectedInstance: vi.fn() });
  const selected = observability.getSelectedInstance;
  const scorers = vi.fn(() => ({}));
  const team = registered(agentOf({ name: 'clerk', brain: () => 'Hi.', scorers }), { observability });
  await team.generate('Go');
  const counts = () => [selected.mock.calls.length, scorers.mock.calls.length];
  const before = counts();
  expect(before).not.toContain(0);
  await run(team, 'Go', { script: done });
  expect(counts()).toEqual(before);
});

describe('what cannot be traced stops the run', () => {
  const brain = vi.fn(() => 'Real.');
  const agent = clerk({ brain });

  test.each([
    ['network()', () => agent.network('Go'), "Mastra's network()"],
    ['generateLegacy()', () => agent.generateLegacy('Go'), "Mastra's generateLegacy()"],
    ['a model alone', async () => (await agent.getModel()).doGenerate({ prompt: [] }), 'outside an agent'],
    ['a durable agent', async () => (await createDurableAgent({ agent }).stream('Go')).output.text, 'outside an agent'],
  ])('%s', async (_what, team, message) => {
    expect(await messageOf(run(team, 'Go'))).toContain(message);
    expect(brain).not.toHaveBeenCalled();
  });

  test('background tasks', async () => {
    const tools = { search: { ...search, background: { enabled: true } } };
    const team = registered(agentOf({ name: 'clerk', tools }), { backgroundTasks: { enabled: true } });
    onTestFinished(() => team.getMastraInstance().shutdown());
    expect(await messageOf(run(team, 'Go', { script: searched }))).toContain('background tasks');
  });

  test('an approval without a Mastra instance, and the instance as the team', async () => {
    const team = agentOf({ name: 'clerk', tools: { search: { ...search, needsApproval: true } } });
    expect(await messageOf(run(team, 'Go', { script: searched, approve: () => true }))).toContain('Mastra instance');
    expect(await messageOf(run(new Mastra({ logger: false }), 'Go'))).toContain('mastra.getAgent(name)');
  });
});

test('an agent of the CommonJS build is traced too', async () => {
  const { Agent } = createRequire(import.meta.url)('@mastra/core/agent');
  const tools = { search: { inputSchema: schema, execute: vi.fn() } };
  const team = new Agent({ id: 'clerk', name: 'clerk', instructions: 'Help.', model: modelOf(), tools });
  const result = await run(team, 'Go', { script: searched, tools: { search: () => 'stub' } });
  expect(result).toHaveUsedTool('search', { output: 'stub' });
});

test('describeTeam reads sub-agents and tools, and calls no function of the app', () => {
  const tools = vi.fn();
  const graph = describeTeam(
    agentOf({ name: 'clerk', tools: { 'web.search': search }, subAgents: [{ name: 'analyst', tools }] }),
  );
  expect(graph).toMatchObject({
    agents: ['clerk', 'analyst'],
    tools: ['web_search', 'agent-analyst'].map((name) => ({ agent: 'clerk', name })),
    handoffs: [],
    delegations: [{ from: 'clerk', to: 'analyst' }],
  });
  expect(graph.hidden).toContain("A function chooses analyst's tools, so they are hidden.");
  expect(tools).not.toHaveBeenCalled();
});

test.each(['warn', 'fallback'])(
  'an object that its schema refuses is an error under the strategy %s',
  async (errorStrategy) => {
    const structuredOutput = { schema, errorStrategy, fallbackValue: { q: 'none' } };
    const team = async (prompt) => (await mastra.build({ name: 'clerk' }).generate(prompt, { structuredOutput })).text;
    const answering = (q) => run(team, 'Go', { script: { clerk: [{ output: { q } }] } });
    expect(await answering('a')).toHaveNoErrors();
    const refused = await answering(7);
    expect(() => expect(refused).toHaveNoErrors()).toThrow('did not fit its schema');
  },
);
