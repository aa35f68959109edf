import { RunnableLambda } from '@langchain/core/runnables';
import { Command } from '@langchain/langgraph';
import { AIMessage, createAgent, HumanMessage, providerStrategy, ToolMessage, tool, toolStrategy } from 'langchain';
import { z } from 'zod';
import { toolsOf } from '../../conformance/frameworks/langchain.ts';
import { mcpTools } from '../../drivers/langchain/support.ts';
import { call, schema } from '../common.ts';

const base64 = (text) => Buffer.from(text).toString('base64');
const part = (formats, make) => ({
  formats,
  apply: (app, world) => app.history.push(new HumanMessage({ content: [make(world.text('part'), world)] })),
});
const hosted = (format, definition, items, ran) => ({
  formats: [format],
  group: 'answer',
  apply(app, world) {
    app.otherTools.push(definition);
    world.planLast('main', { items, text: 'Done.', ran: [ran] });
  },
});
const outputTool = (input) => (request) => ({ tool: request.tools.find((name) => name.startsWith('extract')), input });
const Rating = z.object({ stars: z.number() });

export const contentFeatures = {
  'a text part': part(['chat', 'responses', 'anthropic', 'gemini'], (text) => ({ type: 'text', text })),
  'a picture': part(['chat', 'responses'], (text) => ({
    type: 'image_url',
    image_url: { url: `https://a.invalid/${text}` },
  })),
  'a text file': part(['chat', 'responses', 'gemini'], (text) => ({
    type: 'file',
    source_type: 'base64',
    mime_type: 'text/plain',
    data: base64(text),
    metadata: { filename: 'a.txt' },
  })),
  'a document': part(['anthropic'], (data, world) => ({
    type: 'document',
    title: world.text('title'),
    source: { type: 'text', media_type: 'text/plain', data },
  })),
  'a search result': part(['anthropic'], (text, world) => ({
    type: 'search_result',
    source: world.text('source'),
    title: world.text('title'),
    content: [{ type: 'text', text }],
  })),
  'earlier thoughts': {
    formats: ['anthropic'],
    apply(app, world) {
      const content = [
        { type: 'thinking', thinking: world.text('thought'), signature: 's' },
        { type: 'text', text: 'Hi.' },
      ];
      app.history.push(new HumanMessage('Hello.'), new AIMessage({ content }));
    },
  },
  providerStrategy: {
    group: 'answer',
    apply(app, world) {
      app.responseFormat = providerStrategy(Rating);
      world.planLast('main', { output: { stars: 4 } });
    },
  },
  'toolStrategy, which refuses the first output': {
    group: 'answer',
    unscripted: 'A script gives an output as { output }, and not as a call',
    apply(app, world) {
      app.responseFormat = toolStrategy(Rating.meta({ title: 'extract_rating' }));
      world.planLast('main', outputTool({ stars: 'many' }), outputTool({ stars: 4 }));
      world.hasModelFailed = true;
    },
  },
  'an answer that is withheld': {
    group: 'answer',
    apply: (_app, world) => world.planLast('main', { text: 'I', finish: 'content_filter' }),
  },
};

/** A tool that is built by `make`, from a body and its fields, and then called. */
const kind = (name, make, execute, rest) => ({
  ...rest,
  async apply(app, world) {
    const body = world.body(name, execute && ((...args) => execute(world, ...args)));
    app.otherTools.push(...[await make(body, { name, description: name, schema })].flat());
    world[rest?.group === 'answer' ? 'planLast' : 'plan']('main', call(name));
  },
});
const viaMcp = (body, { name }) => mcpTools({ [name]: (input) => body(input) });
const mcpResult = (world) => ({ content: [{ type: 'text', text: world.text('result') }] });

export const toolFeatures = {
  'a tool with an artifact': kind('chart', (body, fields) =>
    tool(async (input) => [await body(input), { rows: 3 }], { ...fields, responseFormat: 'content_and_artifact' }),
  ),
  'a tool that returns parts': kind('page', tool, (world) => [{ type: 'text', text: world.text('result') }]),
  'a tool that returns a Command': kind('save', (body, fields) =>
    tool(async (input, { toolCall }) => {
      const messages = [new ToolMessage({ tool_call_id: toolCall.id, name: 'save', content: await body(input) })];
      return new Command({ update: { messages } });
    }, fields),
  ),
  'a tool that streams': kind('tail', (body, fields) =>
    tool(async function* (input) {
      yield 'Working';
      return body(input);
    }, fields),
  ),
  'a runnable as a tool': kind('chain', (body, fields) => RunnableLambda.from((input) => body(input)).asTool(fields)),
  'a tool named extract': kind('extract', tool, undefined, { group: 'output' }),
  'a returnDirect tool': kind('query', (body, fields) => tool(body, { ...fields, returnDirect: true }), undefined, {
    group: 'answer',
  }),
  'an MCP tool': kind('read', viaMcp, mcpResult),
  'an MCP tool that fails': kind('write', viaMcp, (world) => ({ ...mcpResult(world), isError: true })),
  'an agent as a tool'(app, world) {
    const tools = toolsOf({ dig: { schema, execute: world.body('dig') } });
    const helper = createAgent({ name: 'helper', model: app.model, systemPrompt: world.instructions('helper'), tools });
    const ask = async ({ q }) => (await helper.invoke({ messages: [q] })).messages.at(-1).text;
    app.tools.ask = { schema, execute: world.body('ask', ask) };
    world.plan('main', call('ask', world.text('task')));
    world.plan('helper', call('dig'));
  },
  "OpenAI's web search": hosted(
    'responses',
    { type: 'web_search' },
    [{ type: 'web_search_call', id: 'ws', status: 'completed', action: { type: 'search', query: 'a' } }],
    { name: 'web_search', input: { type: 'search', query: 'a' } },
  ),
  "OpenAI's hosted MCP": hosted(
    'responses',
    { type: 'mcp', server_label: 'git', server_url: 'https://git.invalid' },
    [{ type: 'mcp_call', id: 'm', server_label: 'git', name: 'delete_repo', arguments: '{"q":"a"}', error: 'No' }],
    { name: 'delete_repo', input: { q: 'a' }, hasFailed: true },
  ),
  "Anthropic's web fetch": hosted(
    'anthropic',
    { type: 'web_fetch_20250910', name: 'web_fetch' },
    [
      { type: 'server_tool_use', id: 's', name: 'web_fetch', input: { url: 'a' } },
      { type: 'web_fetch_tool_result', tool_use_id: 's', content: { type: 'web_fetch_result', url: 'a' } },
    ],
    { name: 'web_fetch', input: { url: 'a' } },
  ),
  "Gemini's code execution": hosted(
    'gemini',
    { codeExecution: {} },
    [{ executableCode: { code: '1' } }, { codeExecutionResult: { outcome: 'OUTCOME_FAILED', output: 'No' } }],
    { name: 'codeExecution', input: { code: '1' }, hasFailed: true },
  ),
};
