import { setTimeout as sleep } from 'node:timers/promises';
import {
  Agent,
  applyPatchTool,
  codeInterpreterTool,
  computerTool,
  fileSearchTool,
  handoff,
  hostedMcpTool,
  imageGenerationTool,
  MemorySession,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  programmaticToolCallingTool,
  Runner,
  RunState,
  retryPolicies,
  run as runAgent,
  shellTool,
  toolNamespace,
  toolSearchTool,
  webSearchTool,
} from '@openai/agents';
import { removeAllTools } from '@openai/agents-core/extensions';
import OpenAI from 'openai';
import { z } from 'zod';
import { toolsOf } from '../conformance/frameworks/openai-agents.ts';
import { mcpServer } from '../drivers/openai/mcp-server.ts';
import { computerWith } from '../drivers/openai/support.ts';
import { call, commonFeatures, schema } from './common.ts';
import { witness } from './witness.ts';

const onResponses = (apply, rest) => ({ formats: ['responses'], apply, ...rest });
const inGroup = (group, apply, rest) => ({ group, apply, ...rest });
const agentOf = (name, { model }, world, rest) =>
  new Agent({ name, instructions: world.instructions(name), model, ...rest });
const dataUrl = (type, text) => `data:${type};base64,${btoa(text)}`;

/** A tool that the main agent calls once. `optionsFor` gives its options beside the schema. */
const withTool =
  (name, optionsFor = () => ({})) =>
  (app, world) => {
    const { execute, ...options } = optionsFor(world, app);
    app.tools[name] = { schema, execute: world.body(name, execute), ...options };
    world.plan('main', call(name));
  };

const toolGuardrail = (behavior) => [{ name: 'check', run: async () => ({ behavior: await behavior() }) }];

function guardrailOf(name, app, world, rest) {
  const guard = agentOf(name, app, world);
  const question = world.text('question');
  const execute = async () => ({ tripwireTriggered: false, outputInfo: (await runAgent(guard, question)).finalOutput });
  return { name, execute, ...rest };
}

function handingOff(optionsFor, input = {}) {
  return inGroup('answer', (app, world) => {
    const tools = toolsOf({ invoice: { schema, execute: world.body('invoice') } });
    app.handoffs.push(handoff(agentOf('billing', app, world, { tools }), optionsFor(world)));
    world.planLast('main', { tool: 'transfer_to_billing', input });
    world.plan('billing', call('invoice'));
  });
}

function delegating(optionsFor = () => ({}), toolOptions = {}) {
  return inGroup('asTool', (app, world) => {
    const tools = toolsOf({ dig: { schema, execute: world.body('dig'), ...toolOptions } });
    app.otherTools.push(agentOf('scout', app, world, { tools }).asTool({ toolDescription: '', ...optionsFor(world) }));
    world.plan('main', { tool: 'scout', input: { input: world.text('task') } });
    world.plan('scout', call('dig'));
  });
}

/** A tool at the provider. `itemsFor` gives the items of its reply, and the call that they stand for. */
const hosted = (toolOf, itemsFor) =>
  onResponses((app, world) => {
    const [items, ran] = itemsFor(world);
    app.otherTools.push(toolOf());
    app.tools.note = { schema, execute: world.body('note') };
    world.plan('main', { items, ran: [ran], ...call('note', ran.name) });
  });

const github = (rest) => hostedMcpTool({ serverLabel: 'github', serverUrl: 'http://127.0.0.1/mcp', ...rest });
const mcpItem = (type, name, rest) => ({
  type,
  id: `${type}_${name}`,
  server_label: 'github',
  name,
  arguments: '{"q":"a"}',
  ...rest,
});

/** A tool whose implementation is the app's, and whose calls are items of their own kind. */
const builtIn = (toolOf, item) =>
  onResponses((app, world) => {
    app.otherTools.push(toolOf(world));
    world.plan('main', { items: [{ id: item.type, call_id: `call_${item.type}`, status: 'completed', ...item }] });
  });

const tools = {
  'invalid input': {
    unscripted: 'A script must say that it expects the refusal',
    apply(app, world) {
      app.tools.strict = { schema, execute: world.body('strict') };
      world.plan('main', { tool: 'strict', input: { q: 5 } });
    },
  },
  'an unknown tool': {
    unscripted: 'A script must say that it expects the refusal',
    apply(app, world) {
      app.runner.toolNotFoundBehavior = 'return_error_to_model';
      world.toolNames.add('missing');
      world.plan('main', call('missing'));
    },
  },
  errorFunction: withTool('worded', (world) => {
    const text = world.text();
    return { execute: () => Promise.reject(new Error('Down')), errorFunction: () => text };
  }),
  "a tool's timeout": withTool('patient', () => ({ timeoutMs: 10_000 })),
  outputSchema: onResponses(
    withTool('typed', (world) => ({ outputSchema: z.object({ n: z.string() }), execute: () => ({ n: world.text() }) })),
  ),
  'a result in parts': onResponses(
    withTool('parts', (world) => ({
      execute: () => [
        { type: 'text', text: world.text() },
        { type: 'image', image: dataUrl('image/png', 'PNG') },
        { type: 'file', file: { data: btoa(world.text('file')), mediaType: 'text/plain', filename: 'a.txt' } },
      ],
    })),
  ),
  isEnabled(app, world) {
    app.tools.off = { schema, execute: world.body('off'), isEnabled: () => false };
  },
  toolNamespace: onResponses((app, world) => {
    const inner = toolsOf({ find: { schema, execute: world.body('crm.find') } });
    app.otherTools.push(...toolNamespace({ name: 'crm', description: 'CRM', tools: inner }));
    const item = { type: 'function_call', id: 'fc_crm', call_id: 'crm', name: 'find', namespace: 'crm' };
    world.plan('main', { items: [{ ...item, arguments: '{"q":"a"}' }] });
  }),
  'one call at a time'(app, world) {
    app.runner.toolExecution = { maxFunctionToolConcurrency: 1 };
    app.tools.queued = { schema, execute: world.body('queued', () => sleep(2, 'Ok')) };
    world.plan('main', [call('queued', 'a'), call('queued', 'b')]);
  },
  'an MCP server'(app, world) {
    const answer = (isError) => () => ({ content: [{ type: 'text', text: world.text() }], isError });
    const bodies = { fetch: world.body('fetch', answer(false)), push: world.body('push', answer(true)) };
    world.plan('main', call('fetch'), call('push'));
    return mcpServer(bodies).then((server) => app.mcpServers.push(server));
  },
  shellTool: builtIn(
    (world) => {
      const output = () => [{ stdout: world.text(), stderr: '', outcome: { type: 'exit', exitCode: 0 } }];
      return shellTool({ shell: { run: world.body('shell', () => ({ output: output() })) } });
    },
    { type: 'shell_call', action: { commands: ['ls'] } },
  ),
  applyPatchTool: builtIn(
    (world) =>
      applyPatchTool({ editor: { deleteFile: world.body('apply_patch', () => Promise.reject(new Error('Locked'))) } }),
    { type: 'apply_patch_call', operation: { type: 'delete_file', path: 'a.txt' } },
  ),
  computerTool: builtIn(
    (world) => {
      const body = world.body('screen', () => {});
      return computerTool({ name: 'screen', computer: computerWith({ type: (text) => body({ type: 'type', text }) }) });
    },
    { type: 'computer_call', action: { type: 'type', text: 'Hi' }, pending_safety_checks: [] },
  ),
};

const hostedTools = {
  webSearchTool: hosted(webSearchTool, (world) => {
    const action = { type: 'search', query: world.text() };
    return [
      [{ type: 'web_search_call', id: 'ws', status: 'completed', action }],
      { name: 'web_search', input: action },
    ];
  }),
  fileSearchTool: hosted(
    () => fileSearchTool('vs_1'),
    (world) => {
      const input = { queries: [world.text()] };
      const item = { type: 'file_search_call', id: 'fs', status: 'completed', results: [{ text: world.text() }] };
      return [[{ ...item, ...input }], { name: 'file_search', input }];
    },
  ),
  codeInterpreterTool: hosted(codeInterpreterTool, (world) => {
    const input = { code: world.text() };
    const item = { type: 'code_interpreter_call', id: 'ci', status: 'completed', container_id: 'c' };
    return [
      [{ ...item, ...input, outputs: [{ type: 'logs', logs: world.text() }] }],
      { name: 'code_interpreter', input },
    ];
  }),
  imageGenerationTool: hosted(imageGenerationTool, () => [
    [{ type: 'image_generation_call', id: 'ig', status: 'generating', result: 'AAAA' }],
    { name: 'image_generation' },
  ]),
  toolSearchTool: hosted(toolSearchTool, (world) => {
    const common = { execution: 'server', call_id: null, status: 'completed' };
    const input = { query: world.text() };
    const search = { type: 'tool_search_call', id: 'ts', arguments: input, ...common };
    return [[search, { type: 'tool_search_output', id: 'to', tools: [], ...common }], { name: 'tool_search', input }];
  }),
  programmaticToolCallingTool: onResponses((app, world) => {
    const input = { code: world.text() };
    app.otherTools.push(programmaticToolCallingTool());
    app.tools.stock = { schema, execute: world.body('stock'), allowedCallers: ['direct', 'programmatic'] };
    const result = { type: 'program_output', id: 'po', call_id: 'p', result: world.text(), status: 'completed' };
    world.plan(
      'main',
      { items: [{ type: 'program', id: 'pr', call_id: 'p', fingerprint: 'f', ...input }], ...call('stock') },
      { items: [result], ran: [{ name: 'programmatic_tool_calling', input }], ...call('stock', 'b') },
    );
  }),
  hostedMcpTool: {
    ...hosted(github, (world) => [
      [mcpItem('mcp_call', 'merge', { error: world.text() })],
      { name: 'merge', input: { q: 'a' }, hasFailed: true },
    ]),
    group: 'hosted MCP',
  },
  "a hosted MCP tool's approval": onResponses(
    (app, world) => {
      const [granted, denied] = ['close', 'denied'].map((name) => mcpItem('mcp_approval_request', name));
      app.otherTools.push(github({ requireApproval: 'always' }));
      world.toolNames.add('denied');
      const ran = mcpItem('mcp_call', 'close', { approval_request_id: granted.id, output: world.text() });
      world.plan('main', { items: [granted] }, { items: [ran, denied], ran: [{ name: 'close', input: { q: 'a' } }] });
    },
    { group: 'hosted MCP' },
  ),
};

const guardrails = {
  'an input guardrail': (app, world) => app.inputGuardrails.push(guardrailOf('topic', app, world)),
  'a blocking guardrail': (app, world) =>
    app.inputGuardrails.push(guardrailOf('abuse', app, world, { runInParallel: false })),
  'an output guardrail': (app, world) => app.outputGuardrails.push(guardrailOf('leak', app, world)),
  "a runner's guardrails"(app, world) {
    app.runner.inputGuardrails = [guardrailOf('entry', app, world)];
    app.runner.outputGuardrails = [guardrailOf('exit', app, world)];
  },
  'a tripwire': inGroup(
    'alone',
    (app) => app.outputGuardrails.push({ name: 'no', execute: async () => ({ tripwireTriggered: true }) }),
    { status: 'failed' },
  ),
  'a tool guardrail that rejects': withTool('blocked', (world) => {
    const message = world.text();
    return { inputGuardrails: toolGuardrail(() => ({ type: 'rejectContent', message })) };
  }),
  'a tool guardrail that replaces': withTool('masked', (world) => {
    const message = world.text();
    return { outputGuardrails: toolGuardrail(() => ({ type: 'rejectContent', message })) };
  }),
  'a tool guardrail whose agent has a tool': withTool('guarded', (world, app) => {
    const guard = agentOf('vetter', app, world, { tools: toolsOf({ vet: { schema, execute: world.body('vet') } }) });
    world.plan('vetter', call('vet'));
    return { inputGuardrails: toolGuardrail(() => runAgent(guard, 'Safe?').then(() => ({ type: 'allow' }))) };
  }),
  'an approval': withTool('granted', () => ({ needsApproval: true })),
  'a denial': withTool('denied', () => ({ needsApproval: async () => true })),
};

const agents = {
  'a handoff': handingOff(() => ({})),
  'a handoff with input': handingOff(() => ({ inputType: schema, onHandoff() {} }), { q: 'a' }),
  'a handoff filter': handingOff(() => ({ inputFilter: removeAllTools })),
  asTool: delegating(),
  'asTool with a stream and an extractor': delegating((world) => {
    const text = world.text();
    return { onStream() {}, customOutputExtractor: () => text };
  }),
  'an approval under asTool': delegating(undefined, { needsApproval: true }),
  outputType: inGroup('answer', (app, world) => {
    app.outputType = schema;
    world.planLast('main', { output: { q: 'a' } });
  }),
  toolUseBehavior: inGroup('answer', (app, world) => {
    app.tools.final = { schema, execute: world.body('final') };
    app.toolUseBehavior = { stopAtToolNames: ['final'] };
    world.planLast('main', call('final'));
  }),
  'a handler for an invalid output': inGroup('answer', (app, world) => {
    app.outputType = schema;
    app.run.errorHandlers = { invalidFinalOutput: () => ({ finalOutput: { q: 'none' } }) };
    world.planLast('main', 'No JSON.');
    world.hasModelFailed = true;
  }),
  'a handler for maxTurns': inGroup(
    'alone',
    (app, world) => {
      Object.assign(app.run, { maxTurns: 1, errorHandlers: { maxTurns: () => ({ finalOutput: 'Too long.' }) } });
      withTool('endless')(app, world);
    },
    { status: 'step-limit' },
  ),
};

const requests = {
  'dynamic instructions'(app, world) {
    const instructions = world.instructions('main');
    app.instructions = async () => instructions;
  },
  callModelInputFilter(app, world) {
    const note = { role: 'user', content: world.text() };
    app.runner.callModelInputFilter = ({ modelData }) => ({ ...modelData, input: [note, ...modelData.input] });
  },
  MemorySession: inGroup('history', (app, world) => {
    app.run.session = new MemorySession({ initialItems: [{ role: 'user', content: world.text('earlier') }] });
  }),
  conversationId: onResponses((app) => Object.assign(app.run, { conversationId: 'conv_1' }), { group: 'answer' }),
  previousResponseId: onResponses((app) => Object.assign(app.run, { previousResponseId: 'resp_0' }), {
    group: 'answer',
  }),
  'a stored prompt': onResponses((app, world) => {
    app.prompt = {
      promptId: 'pmpt_1',
      variables: { city: world.text(), note: { type: 'input_text', text: world.text() } },
    };
  }),
  providerData(app, world) {
    app.modelSettings.providerData = { prediction: { type: 'content', content: world.text() } };
  },
  'parts of a message'(app, world) {
    const content = [
      { type: 'input_text', text: world.text() },
      { type: 'input_image', image: dataUrl('image/png', 'PNG') },
      { type: 'input_file', file: dataUrl('text/plain', world.text('file')), filename: 'a.txt' },
    ];
    app.input.push({ role: 'system', content: world.text() }, { role: 'user', content });
  },
  reasoning: onResponses((app, world) => {
    app.tools.ponder = { schema, execute: world.body('ponder') };
    const summary = [{ type: 'summary_text', text: world.text() }];
    world.plan('main', { items: [{ type: 'reasoning', id: 'rs', summary }], ...call('ponder') });
  }),
  "the client's retry": inGroup('answer', (_app, world) => world.plan('main', { error: { status: 500 } })),
  "the runner's retry": inGroup('answer', (app, world) => {
    app.modelSettings.retry = { maxRetries: 1, policy: retryPolicies.httpStatus([422]) };
    world.plan('main', { error: { status: 422 } });
  }),
  "a model's timeout": (app) => Object.assign(app.modelSettings, { timeoutMs: 15_000 }),
  'an answer that is withheld': inGroup(
    'answer',
    (_app, world) => world.planLast('main', { text: 'It was', finish: 'content_filter' }),
    { status: ['completed', 'failed'] },
  ),
};

/** Without options for a runner the team is the agent itself. With them it is a function, which saves and restores its state. */
function build({ tools, otherTools, runner, run, input, ...config }, _world, stream) {
  const agent = new Agent({ ...config, tools: [...toolsOf(tools), ...otherTools] });
  const approve = ({ name }) => name !== 'denied';
  if ([runner, run, input].every((given) => Object.keys(given).length === 0))
    return { team: agent, options: { approve } };
  const team = async (prompt) => {
    let next = [...input, { role: 'user', content: prompt }];
    for (;;) {
      const result = await new Runner(runner).run(agent, next, { ...run, stream });
      await result.completed;
      if (result.interruptions.length === 0) return result;
      next = await RunState.fromString(agent, String(result.state));
      for (const request of next.getInterruptions()) next[approve(request) ? 'approve' : 'reject'](request);
    }
  };
  return { team };
}

witness({
  name: '@openai/agents',
  ask: (team, prompt) => runAgent(team, prompt),
  models: {
    chat: (settings) => new OpenAIChatCompletionsModel(new OpenAI(settings), 'gpt-4.1'),
    responses: (settings) => new OpenAIResponsesModel(new OpenAI(settings), 'gpt-4.1'),
  },
  blank: (world, model) => ({
    name: 'main',
    instructions: world.instructions('main'),
    model,
    tools: {},
    otherTools: [],
    handoffs: [],
    mcpServers: [],
    inputGuardrails: [],
    outputGuardrails: [],
    modelSettings: {},
    runner: {},
    run: {},
    input: [],
  }),
  build,
  features: {
    ...commonFeatures,
    // The Responses model throws for a reply that is incomplete.
    'an answer that is cut off': { ...commonFeatures['an answer that is cut off'], status: ['completed', 'failed'] },
    ...tools,
    ...hostedTools,
    ...guardrails,
    ...agents,
    ...requests,
  },
});
