import { createMCPClient } from '@ai-sdk/mcp';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { call, commonFeatures, schema } from './common.ts';

/** Tools as the SDK takes them, from { schema, execute } or as they are. */
export const sdkTools = (tools) =>
  Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, tool.schema ? { ...tool, inputSchema: tool.schema } : tool]),
  );

const mcp = (name, result) => async (app, world) => {
  const server = new McpServer({ name, version: '1' });
  server.registerTool(
    name,
    { inputSchema: { q: z.string() } },
    world.body(name, () => ({ ...result, content: [{ type: 'text', text: world.text('mcp') }] })),
  );
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  const client = await createMCPClient({ transport: near });
  onTestFinished(() => client.close());
  Object.assign(app.tools, await client.tools());
  world.plan('main', call(name));
};

const approval = (name, answer) => ({
  group: 'entry',
  apply(app, world) {
    app.tools[name] = { schema, needsApproval: true, execute: world.body(name) };
    app.options.approve = () => answer;
    world.plan('main', call(name));
  },
});

const modelOutput = (name, outputOf, formats) => ({
  ...(formats && { formats }),
  apply(app, world) {
    const output = outputOf(world.text('output'));
    app.tools[name] = { schema, execute: world.body(name), toModelOutput: () => output };
    world.plan('main', call(name));
  },
});

/** The features of tools and replies, which any framework on the AI SDK has. An app's `options` are those of `run()`. */
export const toolFeatures = {
  ...commonFeatures,
  'a retry': (_app, world) => world.plan('main', { error: { status: 500 } }),
  'a model that fails': {
    group: 'answer',
    status: 'failed',
    apply: (_app, world) => world.planLast('main', { error: { status: 400, message: 'Down' } }),
  },
  'an answer that is withheld': {
    group: 'answer',
    apply: (_app, world) => world.planLast('main', { text: 'I', finish: 'content_filter' }),
  },
  'a dynamic tool'(app, world) {
    app.tools.dynamic = { type: 'dynamic', schema, execute: world.body('dynamic') };
    world.plan('main', call('dynamic'));
  },
  'preliminary results'(app, world) {
    const body = world.body('progress');
    async function* execute(input) {
      yield 'Working';
      yield await body(input);
    }
    app.tools.progress = { schema, execute };
    world.plan('main', call('progress'));
  },
  'a schema that transforms'(app, world) {
    app.tools.upper = {
      schema: z.object({ q: z.string().toUpperCase(), n: z.number().default(1) }),
      execute: world.body('upper'),
    };
    world.plan('main', call('upper'));
  },
  'the same call twice'(app, world) {
    app.tools.twice = { schema, execute: world.body('twice') };
    world.plan('main', [call('twice'), call('twice')]);
  },
  'an unknown tool': (_app, world) => world.plan('main', { ...call('missing'), refused: true }),
  'toModelOutput as text': modelOutput('brief', (value) => ({ type: 'text', value })),
  'toModelOutput as content': modelOutput('rich', (text) => ({ type: 'content', value: [{ type: 'text', text }] })),
  'toModelOutput as a file': modelOutput(
    'export',
    (text) => ({ type: 'content', value: [{ type: 'file-data', mediaType: 'text/plain', data: btoa(text) }] }),
    ['responses'],
  ),
  'an MCP tool': mcp('mcp_read', {}),
  'an MCP tool that fails': mcp('mcp_write', { isError: true }),
  'an approval': approval('refund', true),
  'a denial': approval('wipe', false),
  reasoning: {
    formats: ['responses'],
    apply(app, world) {
      app.tools.think = { schema, execute: world.body('think') };
      const summary = [{ type: 'summary_text', text: world.text('reasoning') }];
      world.plan('main', { ...call('think'), items: [{ type: 'reasoning', id: 'rs_1', summary }] });
    },
  },
};
