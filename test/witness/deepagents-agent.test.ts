import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { agent, execute, generate } from '@deepagents/agent';
import { afterAll } from 'vitest';
import { supplyFromAsync } from '../support/teams.ts';
import { sdkTools, toolFeatures } from './ai-sdk-features.ts';
import { call, schema } from './common.ts';
import { witness } from './witness.ts';

afterAll(supplyFromAsync());

/** An agent that uses one tool of its own. */
function member(name, { model }, world, rest = {}) {
  world.plan(name, call(`${name}_tool`));
  const tools = sdkTools({ [`${name}_tool`]: { schema, execute: world.body(`${name}_tool`) } });
  return agent({ name, prompt: world.instructions(name), model, tools, ...rest });
}

const delegation =
  (name, toolsOf, ...turns) =>
  (app, world) => {
    const tools = toolsOf(member(name, app, world));
    Object.assign(app.tools, tools);
    world.plan('main', {
      tool: Object.keys(tools)[0],
      input: { input: world.text('task'), output: world.text('format') },
    });
    world.plan(name, ...turns);
  };

const handoff = (to) => ({
  group: 'answer',
  apply(app, world) {
    app.handoffs = [to(app, world)];
    world.planLast('main', { tool: 'transfer_to_specialist' });
  },
});

const entry = (start) => ({ group: 'entry', apply: (app) => void Object.assign(app, { start }) });

witness({
  name: '@deepagents/agent',
  ask: (team, prompt) => generate(team, prompt, {}),
  models: {
    chat: (settings) => createOpenAI(settings).chat('gpt-4.1'),
    responses: (settings) => createOpenAI(settings)('gpt-4.1'),
    anthropic: (settings) => createAnthropic(settings)('claude-sonnet-4-5'),
  },
  blank: (world, model) => ({ name: 'main', prompt: world.instructions('main'), model, tools: {}, options: {} }),
  build({ start, options, ...app }, world) {
    const main = agent({ ...app, tools: sdkTools(app.tools) });
    return start
      ? { team: (prompt) => start(main, prompt, world), options: { mode: undefined } }
      : { team: main, options };
  },
  features: {
    ...toolFeatures,
    asTool: delegation('analyst', (sub) => ({ analyst: sub.asTool() })),
    toTool: delegation('writer', (sub) => sub.toTool()),
    outputExtractor: delegation('editor', (sub) => sub.toTool({ outputExtractor: ({ text }) => text })),
    'a sub-agent that fails': delegation('expert', (sub) => sub.toTool(), { error: { status: 400, message: 'Down' } }),
    'a handoff': handoff((app, world) => member('specialist', app, world)),
    'a lazy handoff': handoff((app, world) => {
      const specialist = member('specialist', app, world);
      return () => specialist.clone();
    }),
    prepareHandoff: handoff((app, world) => {
      const message = { role: 'user', content: world.text('added') };
      return member('specialist', app, world, { prepareHandoff: (messages) => void messages.push(message) });
    }),
    'prepareHandoff that asks a model'(app, world) {
      const planner = agent({ name: 'planner', prompt: world.instructions('planner'), model: app.model });
      app.prepareHandoff = () => generate(planner, 'Plan', {});
    },
    'a prompt from the context'(app, world) {
      app.options.context = { note: world.text('context') };
      app.prompt = (context) => `You are the main. ${context.note}`;
    },
    'structured output': {
      group: 'answer',
      formats: ['chat', 'responses'],
      apply(app, world) {
        app.output = schema;
        world.planLast('main', { output: { q: 'a' } });
      },
    },
    'a repair': {
      unscripted: 'A script leaves a call unrepaired',
      apply(app, world) {
        app.tools.mended = { schema, execute: world.body('mended') };
        world.plan('main', call('mended', 1));
        world.plan('other', { output: { q: 'b' } });
      },
      formats: ['chat', 'responses'],
    },
    logging: (app) => void Object.assign(app, { logging: true }),
    swarm: { group: 'entry', apply: (app) => void Object.assign(app.options, { mode: 'swarm' }) },
    'generate in a function': entry((main, prompt) => generate(main, prompt, {})),
    'execute in a function': entry((main, prompt) => execute(main, prompt, {}, { transform: [] })),
  },
});
