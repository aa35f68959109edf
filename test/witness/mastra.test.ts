import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { InMemoryStore } from '@mastra/core/storage';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { Memory } from '@mastra/memory';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { agentOf, registered, toolOf } from '../conformance/frameworks/mastra.ts';
import { inMemory, mcpClient } from '../drivers/mastra/support.ts';
import { call, commonFeatures, schema } from './common.ts';
import { witness } from './witness.ts';

const Prompt = z.object({ prompt: z.string() });
const flow = (id) => createWorkflow({ id, inputSchema: Prompt, outputSchema: z.any() });

/** An agent that uses one tool of its own. */
function member(name, { model }, world) {
  world.plan(name, call(`${name}_tool`));
  const tools = { [`${name}_tool`]: { schema, execute: world.body(`${name}_tool`) } };
  return { name, instructions: world.instructions(name), model, tools };
}

const withTool = (name, settingsOf) => (app, world) => {
  app.tools[name] = { schema, execute: world.body(name), ...settingsOf(world) };
  world.plan('main', call(name));
};

const delegation =
  (name, ...turns) =>
  (app, world) => {
    app.subAgents.push(member(name, app, world));
    world.plan('main', { tool: `agent-${name}`, input: { prompt: world.text('task') } });
    world.plan(name, ...turns);
  };

const asking = (name, answer, settingsOf = () => ({ needsApproval: true })) => ({
  group: 'entry',
  apply(app, world) {
    withTool(name, settingsOf)(app, world);
    app.options.approve = () => answer;
  },
});

const mcp = (name, result) => async (app, world) => {
  const body = world.body(`crm_${name}`, () => ({ ...result, content: [{ type: 'text', text: world.text('mcp') }] }));
  const client = mcpClient({
    crm: inMemory(() => {
      const server = new McpServer({ name, version: '1' });
      server.registerTool(name, { inputSchema: { q: z.string() } }, body);
      return server;
    }),
  });
  onTestFinished(() => client.disconnect());
  Object.assign(app.tools, await client.listTools());
  world.plan('main', call(`crm_${name}`));
};

const workflowTool = (formats) => ({
  formats,
  apply(app, world) {
    app.workflows = {
      press: flow('press')
        .then(createStep(agentOf(member('printer', app, world))))
        .commit(),
    };
    world.plan('main', { tool: 'workflow-press', input: { inputData: { prompt: world.text('task') } } });
  },
});

const entry = (teamOf) => ({ group: 'entry', apply: (app) => void Object.assign(app, { teamOf }) });

witness({
  name: 'Mastra',
  ask: async (team, prompt) =>
    team.generate ? team.generate(prompt) : (await team.createRun()).start({ inputData: { prompt } }),
  models: {
    chat: (settings) => createOpenAI(settings).chat('gpt-4.1'),
    responses: (settings) => createOpenAI(settings)('gpt-4.1'),
    anthropic: (settings) => createAnthropic(settings)('claude-sonnet-4-5'),
    gemini: (settings) => createGoogleGenerativeAI(settings)('gemini-2.5-flash'),
  },
  blank: (world, model) => ({
    name: 'main',
    instructions: world.instructions('main'),
    model,
    tools: {},
    subAgents: [],
    inputProcessors: [],
    defaultOptions: { maxSteps: 10 },
    options: {},
  }),
  build({ teamOf, options, prompt, ...app }, world, isStream) {
    const main = registered(agentOf(app));
    const team = teamOf?.(main, { app, world, isStream }) ?? main;
    return { team, prompt, options: typeof team === 'function' ? { ...options, mode: undefined } : options };
  },
  features: {
    ...commonFeatures,
    'a retry'(app, world) {
      app.maxRetries = 1;
      world.plan('main', { error: { status: 500 } });
    },
    'a fallback': {
      group: 'model',
      apply(app, world) {
        app.model = [{ model: app.model }, { model: app.model }];
        world.plan('main', { error: { status: 400, message: 'Down' } });
      },
    },
    'a model by its URL': {
      group: 'model',
      formats: ['chat'],
      apply: (app, world) => void Object.assign(app, { model: { id: 'own/model', url: `${world.url}/v1` } }),
    },
    'a model that fails': {
      group: 'alone',
      status: 'failed',
      apply: (_app, world) => world.planLast('main', { error: { status: 400, message: 'Down' } }),
    },
    'an answer that is withheld': {
      group: 'answer',
      apply: (_app, world) => world.planLast('main', { text: 'I', finish: 'content_filter' }),
    },
    'structured output': {
      group: 'answer',
      formats: ['chat', 'responses'],
      apply(app, world) {
        app.defaultOptions.structuredOutput = { schema };
        world.planLast('main', { output: { q: 'a' } });
      },
    },
    'the cap': {
      group: 'alone',
      status: 'step-limit',
      apply(app, world) {
        app.defaultOptions.maxSteps = 1;
        withTool('last', () => ({}))(app, world);
      },
    },
    'a schema that transforms': withTool('upper', () => ({
      schema: z.object({ q: z.string().toUpperCase(), n: z.number().default(1) }),
    })),
    toModelOutput: withTool('brief', (world) => {
      const value = world.text('output');
      return { toModelOutput: () => ({ type: 'text', value }) };
    }),
    'a tool of the AI SDK': withTool('plain', () => ({ schema: undefined, inputSchema: schema })),
    'the same call twice'(app, world) {
      app.tools.twice = { schema, execute: world.body('twice') };
      world.plan('main', [call('twice'), call('twice')]);
    },
    'an unknown tool': (_app, world) => world.plan('main', { ...call('missing'), refused: true }),
    'a hook that answers for a tool'(app, world) {
      const output = world.text('hook');
      withTool('blocked', () => ({}))(app, world);
      app.hooks = {
        beforeToolCall: ({ toolName }) => (toolName === 'blocked' ? { proceed: false, output } : undefined),
      };
    },
    'a tool that a processor adds'(app, world) {
      const added = toolOf('added', { schema, execute: world.body('added') });
      app.inputProcessors.push({ id: 'adder', processInputStep: ({ tools }) => ({ tools: { ...tools, added } }) });
      world.plan('main', call('added'));
    },
    'a processor that adds to the prompt'(app, world) {
      const message = { role: 'user', content: [{ type: 'text', text: world.text('added') }] };
      app.inputProcessors.push({ id: 'hint', processLLMRequest: ({ prompt }) => ({ prompt: [...prompt, message] }) });
    },
    'a processor that asks an agent'(app, world) {
      const guard = agentOf(member('guard', app, world));
      app.inputProcessors.push({
        id: 'guard',
        processInput: ({ messages }) => guard.generate('Safe?').then(() => messages),
      });
    },
    'instructions from the context'(app, world) {
      app.options.context = { note: world.text('context') };
      app.instructions = ({ requestContext }) => `You are the main. ${requestContext.get('note')}`;
    },
    'instructions for the provider': {
      formats: ['responses'],
      apply(app, world) {
        app.defaultOptions.providerOptions = { openai: { instructions: world.text('provider') } };
      },
    },
    'working memory'(app, world) {
      const options = { workingMemory: { enabled: true, template: world.text('template') } };
      app.memory = new Memory({ storage: new InMemoryStore(), options });
    },
    'a tool at the provider': {
      formats: ['responses'],
      apply(app, world) {
        app.tools.web_search = createOpenAI().tools.webSearch();
        const item = {
          type: 'web_search_call',
          id: 'ws_1',
          status: 'completed',
          action: { type: 'search', query: 'otters' },
        };
        app.tools.next = { schema, execute: world.body('next') };
        world.plan('main', { ...call('next'), items: [item], ran: [{ name: 'web_search' }] });
      },
    },
    'a sub-agent': delegation('analyst'),
    'a sub-agent that fails': {
      group: 'model',
      apply: delegation('expert', { error: { status: 400, message: 'Down' } }),
    },
    // Its result has a random id, which one format sends as text and another as a field.
    'a workflow as a tool': workflowTool(['chat', 'responses', 'anthropic']),
    'a workflow as a function response': workflowTool(['gemini']),
    'an MCP tool': mcp('read', {}),
    'an MCP tool that fails': mcp('write', { isError: true }),
    'an approval': asking('refund', true),
    'a denial': asking('wipe', false),
    'a tool that suspends': asking('confirm', true, (world) => {
      const body = world.body('confirm');
      return { execute: (input, { agent }) => (agent.resumeData ? body(input) : agent.suspend({})) };
    }),
    'in a function': entry(
      (main, { isStream }) =>
        (prompt) =>
          main[isStream ? 'stream' : 'generate'](prompt),
    ),
    'in a workflow': entry((main, { app, world }) => {
      const [left, right] = ['left', 'right'].map((name) => createStep(agentOf(member(name, app, world))));
      const send = toolOf('send', { schema, outputSchema: z.any(), execute: world.body('send') });
      return registered(
        flow('team')
          .then(createStep(main))
          .map(() => ({ prompt: 'Next' }))
          .parallel([left, right])
          .map(() => ({ q: 'a' }))
          .then(createStep(send))
          .commit(),
      );
    }),
  },
});
