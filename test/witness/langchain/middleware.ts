import { RunnableLambda } from '@langchain/core/runnables';
import * as deep from 'deepagents';
import * as langchain from 'langchain';
import { vi } from 'vitest';
import { toolsOf } from '../../conformance/frameworks/langchain.ts';
import { call, schema } from '../common.ts';
import { CHECKED_RUNS } from '../refusals.ts';

/** Middleware, with a tool of its own that the model calls. `make` may add to the plan first. */
const using = (name, make, { execute, ...rest } = {}) => ({
  ...rest,
  apply(app, world) {
    app.tools[name] = { schema, execute: world.body(name, execute?.(world)) };
    app.middleware.push(...[make(app, world) ?? []].flat());
    world.plan('main', call(name));
  },
});
const failingOnce = (world) => {
  let hasFailed = false;
  return () => {
    if (hasFailed) return world.text('result');
    hasFailed = true;
    throw new Error('Busy');
  };
};
const review = (name, interruptMode, isApproved) =>
  using(
    name,
    (app) => {
      app.options.approve = () => isApproved;
      return langchain.humanInTheLoopMiddleware({ interruptOn: { [name]: true }, interruptMode });
    },
    { group: 'review' },
  );
const failFirst = (world) => world.plan('main', { error: { status: 400 } });
const answers = (value) => RunnableLambda.from(() => value);
/** A tool's error ends a run whose middleware wraps calls, unless that handles it. */
const WRAPS = { group: 'alone' };
/** Gemini's client makes up a random call id, which these features put into a prompt, so that a replay misses. */
const WITH_IDS = ['chat', 'responses', 'anthropic'];

export const middlewareFeatures = {
  anthropicPromptCachingMiddleware: using(
    'cached',
    () => langchain.anthropicPromptCachingMiddleware({ minMessagesToCache: 1 }),
    { formats: ['anthropic'] },
  ),
  bedrockPromptCachingMiddleware: using('bedrock', () =>
    langchain.bedrockPromptCachingMiddleware({ unsupportedModelBehavior: 'ignore' }),
  ),
  autoModeMiddleware: using(
    'risky',
    () =>
      langchain.autoModeMiddleware({
        tools: ['risky'],
        classifier: answers({ nouls: new Proxy({}, { get: () => ({ noul: 1 }) }) }),
      }),
    WRAPS,
  ),
  openAIAutoModeMiddleware: using(
    'safe',
    () =>
      langchain.openAIAutoModeMiddleware({
        tools: ['safe'],
        model: answers({ answers: [{ type: 'predicate', probability: 0 }] }),
      }),
    WRAPS,
  ),
  modelRouterMiddleware: using(
    'routed',
    ({ model }) =>
      langchain.modelRouterMiddleware({
        instructions: 'Pick',
        choices: { one: { model, criteria: 'Always' } },
        classifier: answers({ choices: new Proxy({}, { get: () => ({ choice: 'one' }) }) }),
      }),
    { group: 'router' },
  ),
  openAIModelRouterMiddleware: using(
    'picked',
    ({ model }) =>
      langchain.openAIModelRouterMiddleware({
        instructions: 'Pick',
        choices: { one: { model, criteria: 'Always' } },
        model: answers({ answers: [{ type: 'choice', choice: 'one', confidence: 1, probabilities: [] }] }),
      }),
    { group: 'router' },
  ),
  openAIModerationMiddleware: using('moderated', () => {
    const client = { moderations: { create: async () => ({ results: [{ flagged: false }] }) } };
    return langchain.openAIModerationMiddleware({
      model: { getName: () => 'ChatOpenAI', client, _getClientOptions() {} },
    });
  }),
  contextEditingMiddleware: using('cleared', () =>
    langchain.contextEditingMiddleware({
      edits: [new langchain.ClearToolUsesEdit({ trigger: { tokens: 1 }, keep: { messages: 0 } })],
    }),
  ),
  dynamicSystemPromptMiddleware: using('told', (_app, world) => {
    const text = world.text('dynamic');
    return langchain.dynamicSystemPromptMiddleware(() => text);
  }),
  'humanInTheLoopMiddleware, approving': review('approved', 'batched', true),
  'humanInTheLoopMiddleware, denying': { ...review('denied', 'batched', false), formats: WITH_IDS },
  'humanInTheLoopMiddleware, a call at a time': { ...review('single', 'per_call', true), ...WRAPS },
  llmToolSelectorMiddleware: using(
    'selected',
    (_app, world) => {
      world.plan('other', ...Array(2).fill({ output: { tools: ['selected'] } }));
      return langchain.llmToolSelectorMiddleware({});
    },
    { group: 'alone', formats: ['chat', 'responses', 'gemini'] },
  ),
  modelCallLimitMiddleware: using(
    'capped',
    () => langchain.modelCallLimitMiddleware({ runLimit: 1, exitBehavior: 'end' }),
    { group: 'alone', status: 'step-limit' },
  ),
  modelFallbackMiddleware: using(
    'second',
    ({ model }, world) => failFirst(world) ?? langchain.modelFallbackMiddleware(model),
    { group: 'retry' },
  ),
  modelRetryMiddleware: using(
    'again',
    (_app, world) => failFirst(world) ?? langchain.modelRetryMiddleware({ initialDelayMs: 0, retryOn: () => true }),
    { group: 'retry' },
  ),
  modelRefusalMiddleware: using('willing', () => langchain.modelRefusalMiddleware(), { group: 'answer' }),
  piiMiddleware: using(
    'mail',
    () => langchain.piiMiddleware('email', { strategy: 'redact', applyToToolResults: true }),
    { execute: (world) => () => `ada@example.com ${world.text()}` },
  ),
  piiRedactionMiddleware: using(
    'form',
    () => {
      vi.spyOn(console, 'warn').mockImplementationOnce(() => {});
      return langchain.piiRedactionMiddleware({ rules: { ssn: /\d{3}-\d{2}-\d{4}/g } });
    },
    { group: 'alone' },
  ),
  providerToolSearchMiddleware: using(
    'deferred',
    () => langchain.providerToolSearchMiddleware({ searchableTools: ['deferred'] }),
    { formats: ['anthropic', 'responses'], group: 'alone' },
  ),
  summarizationMiddleware: using(
    'long',
    ({ model }, world) => {
      world.plan('other', world.text('summary'));
      return langchain.summarizationMiddleware({ model, trigger: { messages: 3 }, keep: { messages: 2 } });
    },
    { group: 'alone' },
  ),
  todoListMiddleware: using('planned', (_app, world) => {
    world.plan('main', { tool: 'write_todos', input: { todos: [{ content: world.text('todo'), status: 'pending' }] } });
    return langchain.todoListMiddleware();
  }),
  toolCallLimitMiddleware: using('limited', (_app, world) => {
    world.plan('main', call('limited', 'first'));
    return langchain.toolCallLimitMiddleware({ toolName: 'limited', runLimit: 1 });
  }),
  toolEmulatorMiddleware: using('emulated', () => langchain.toolEmulatorMiddleware({ tools: ['emulated'] }), {
    ...WRAPS,
    formats: ['chat'],
    // The middleware has a model answer the call, so the tool never runs.
    refusals: [
      {
        runs: CHECKED_RUNS,
        question: 'toHaveUsedTool(/^emulated$/, { times: 0 })',
        message: 'its outcome is unknown',
      },
      { runs: ['stubbed'], message: 'The stub tools.emulated replaced nothing' },
    ],
  }),
  toolErrorMiddleware: using('handled', () => langchain.toolErrorMiddleware({ onError: () => 'It failed.' }), {
    execute: failingOnce,
  }),
  toolRetryMiddleware: using(
    'flaky',
    (app, world) => {
      app.tools.verify = { schema, execute: world.body('verify') };
      world.plan('main', [call('verify'), call('flaky', 'first')]);
      return langchain.toolRetryMiddleware({ tools: ['flaky'], initialDelayMs: 0 });
    },
    { ...WRAPS, execute: failingOnce },
  ),
  'hooks that ask a model': using('hooked', ({ model }, world) => {
    const ask = (text) => async () => void (await model.invoke(text));
    return { name: 'asks', beforeAgent: ask(world.text('before')), afterAgent: ask(world.text('after')) };
  }),
  'middleware that swaps a tool': using(
    'send',
    (app, world) => {
      app.tools.draft = { schema, execute: world.body('draft') };
      const wrapToolCall = (request, handler) =>
        handler({ ...request, tool: undefined, toolCall: { ...request.toolCall, name: 'draft' } });
      return { name: 'swaps', wrapToolCall };
    },
    WRAPS,
  ),
};

const backendWith = (files) => {
  const entries = Object.entries(files).map(([path, content]) => [
    path,
    { content, mimeType: 'text/plain', created_at: '', modified_at: '' },
  ]);
  return new deep.StateBackend({ state: { files: Object.fromEntries(entries) } });
};
const subAgent = (app, world, name) => {
  const tools = toolsOf({ [`${name}_tool`]: { schema, execute: world.body(`${name}_tool`) } });
  world.plan('main', { tool: 'task', input: { subagent_type: name, description: world.text('task') } });
  world.plan(name, call(`${name}_tool`));
  return { name, description: name, systemPrompt: world.instructions(name), model: app.model, tools };
};

/** `createDeepAgent` itself adds the middleware for files, sub-agents, summaries, dangling calls and unsupported content. */
export const deepFeatures = {
  files(_app, world) {
    const file_path = '/notes.txt';
    world.plan(
      'main',
      { tool: 'write_file', input: { file_path, content: world.text('file') } },
      { tool: 'read_file', input: { file_path } },
    );
  },
  'a result that is evicted to a file': using('dump', () => undefined, {
    formats: WITH_IDS,
    execute: (world) => () => `${world.text()}\n${'a line of text\n'.repeat(7000)}`,
  }),
  'a sub-agent'(app, world) {
    app.subagents = [...(app.subagents ?? []), subAgent(app, world, 'digger')];
  },
  'a compiled sub-agent'(app, world) {
    const spec = subAgent(app, world, 'builder');
    app.subagents = [
      ...(app.subagents ?? []),
      { name: spec.name, description: spec.name, runnable: langchain.createAgent(spec) },
    ];
  },
  interruptOn: using(
    'guarded',
    (app) => {
      app.options.approve = () => false;
      app.interruptOn = { guarded: true };
    },
    { formats: WITH_IDS },
  ),
  createMemoryMiddleware: using('recall', (_app, world) =>
    deep.createMemoryMiddleware({
      backend: backendWith({ '/AGENTS.md': world.text('memory') }),
      sources: ['/AGENTS.md'],
    }),
  ),
  createSkillsMiddleware: using('apply', (_app, world) => {
    const skill = `---\nname: tidy\ndescription: ${world.text('skill')}\n---\nTidy up.`;
    return deep.createSkillsMiddleware({
      backend: backendWith({ '/skills/tidy/SKILL.md': skill }),
      sources: ['/skills/'],
    });
  }),
  createSummarizationMiddleware: using(
    'long',
    ({ model }, world) => {
      world.plan('other', world.text('summary'));
      const [trigger, keep] = [3, 2].map((value) => ({ type: 'messages', value }));
      return deep.createSummarizationMiddleware({ model, backend: new deep.StateBackend(), trigger, keep });
    },
    { group: 'alone' },
  ),
  createAsyncSubAgentMiddleware: using('later', (_app, world) => {
    world.plan('main', { tool: 'list_async_tasks' });
    return deep.createAsyncSubAgentMiddleware({
      asyncSubAgents: [{ name: 'remote', description: 'Remote', graphId: 'g', url: world.url }],
    });
  }),
};
