// The clients' own tool runners, the loops that people write on frameworks, and a framework that has no driver.
import { AgentTool, FunctionTool, Gemini, InMemoryRunner, LlmAgent, setLogger } from '@google/adk';
import { run } from 'agent-matchers';
import { generateObject, generateText, stepCountIs, ToolLoopAgent, tool } from 'ai';
import { createAgent } from 'langchain';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel, toolsOf } from '../conformance/frameworks/langchain.ts';
import { errorOf, passes, throws } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
import { unreachableModel } from '../support/models.ts';
import { KEY, officialClient, sdkModels, search, searching } from '../support/providers.ts';
import { anthropicAt, geminiAt } from './clients.ts';

const NOWHERE = 'http://127.0.0.1:9';
const parameters = { type: 'object', properties: { q: { type: 'string' } } };
const script = { agent: [searching('a'), [searching('b'), searching('c')], 'Done.'] };
const SEARCHED = `Run completed
  agent
    search({ q: "a" }) = "About a."
    in parallel:
      search({ q: "b" }) = "About b."
      search({ q: "c" }) = "About c."
    "Done."`;

const RUNNERS = {
  openai: (content, stream) =>
    officialClient(NOWHERE)
      .chat.completions.runTools({
        model: 'gpt-5',
        stream,
        messages: [{ role: 'user', content }],
        tools: [
          { type: 'function', function: { name: 'search', parameters, parse: JSON.parse, function: search.execute } },
        ],
      })
      .finalContent(),
  async anthropic(content, stream) {
    const tools = [{ name: 'search', input_schema: parameters, run: search.execute }];
    const body = { model: 'claude-opus-5', max_tokens: 100, stream, messages: [{ role: 'user', content }], tools };
    return (await anthropicAt(NOWHERE).beta.messages.toolRunner(body).runUntilDone()).content[0].text;
  },
  async gemini(contents, stream) {
    const callable = {
      tool: async () => ({ functionDeclarations: [{ name: 'search', parametersJsonSchema: parameters }] }),
      callTool: async (calls) =>
        calls.map(({ name, args }) => ({ functionResponse: { name, response: { output: search.execute(args) } } })),
    };
    const { models } = geminiAt(NOWHERE);
    const body = { model: 'gemini-2.5-flash', contents, config: { tools: [callable] } };
    for await (const _chunk of stream ? await models.generateContentStream(body) : [models.generateContent(body)]);
    return 'Done.';
  },
};

test.each(
  Object.keys(RUNNERS).flatMap((name) => [
    [name, false],
    [name, true],
  ]),
)("%s's tool runner, streamed: %s", async (name, isStream) => {
  const result = await run((prompt) => RUNNERS[name](prompt, isStream), 'Go', { script });
  expect(result.outline()).toBe(SEARCHED);
});

test("a later request of Anthropic's thread has its instructions, tools and history", async () => {
  const team = (content) => {
    const tools = [{ name: 'search', input_schema: parameters, run: search.execute }];
    const body = {
      model: 'claude-opus-5',
      max_tokens: 100,
      system: 'You research.',
      messages: [{ role: 'user', content }],
      tools,
    };
    return anthropicAt(NOWHERE).beta.messages.toolRunner(body).runUntilDone();
  };
  const result = await run(team, 'About otters', {
    agents: { researcher: 'research' },
    script: { researcher: script.agent },
  });
  for (const text of ['You research.', 'About otters'])
    passes(result, (it) => it.toHavePrompted('researcher', text, { step: 'every' }));
  expect(result.steps.map(({ tools }) => tools)).toEqual([['search'], ['search'], ['search']]);
});

test("Anthropic's messages may add a tool, and take one away", async () => {
  const content = [
    {
      type: 'tool_addition',
      tool: { type: 'tool_definition', definition: { name: 'refund', input_schema: parameters } },
    },
    { type: 'tool_removal', tool: { type: 'tool_reference', name: 'search' } },
  ];
  const body = { model: 'm', max_tokens: 1, tools: [{ name: 'search' }], messages: [{ role: 'system', content }] };
  const result = await run(() => anthropicAt(NOWHERE).beta.messages.create(body), 'Go', { script: { agent: ['Hi'] } });
  expect(result.steps[0].tools).toEqual(['refund']);
});

describe('model calls of a framework that have no name', () => {
  const agents = { router: 'Route', writer: 'Write' };
  const namesOf = ({ steps }) => steps.map(({ agent }) => agent);

  test.each([
    ['a provider', () => sdkModels['openai chat'](NOWHERE)],
    ['a model in the process', unreachableModel],
  ])('generateObject, generateText and an agent without an id, on %s', async (_name, modelOf) => {
    const model = modelOf();
    const team = async (prompt) => {
      await generateObject({ model, system: 'Route it.', prompt, schema: z.object({ to: z.string() }) });
      await generateText({ model, system: 'Write it.', prompt });
      await generateText({ model, system: 'Other.', prompt });
      await new ToolLoopAgent({ model, instructions: 'Route again.' }).generate({ prompt });
      return (await new ToolLoopAgent({ id: 'editor', model, instructions: 'Write more.' }).generate({ prompt })).text;
    };
    const turns = { router: [{ output: { to: 'a' } }, 'B'], writer: ['A'], agent: ['C'], editor: ['D'] };
    expect(namesOf(await run(team, 'Go', { agents, script: turns }))).toEqual([
      'router',
      'writer',
      'agent',
      'router',
      'editor',
    ]);
  });

  test('a prepareStep that changes the instructions hands off', async () => {
    const team = (prompt) =>
      generateText({
        model: sdkModels.anthropic(NOWHERE),
        prompt,
        tools: { search: tool({ inputSchema: search.schema, execute: search.execute }) },
        stopWhen: stepCountIs(3),
        prepareStep: ({ stepNumber }) => ({ system: stepNumber === 0 ? 'Route it.' : 'Write it.' }),
      });
    const result = await run(team, 'Go', { agents, script: { router: [searching('a')], writer: ['Done.'] } });
    expect(result.handoffs).toEqual([{ from: 'router', to: 'writer', via: 'model' }]);
    passes(result, (it) => it.toHaveNoErrors());
  });

  test("a loop that runs the AI SDK's calls by hand", async () => {
    const team = async (content) => {
      const messages = [{ role: 'user', content }];
      for (;;) {
        const tools = { search: tool({ inputSchema: search.schema }) };
        const { toolCalls, response, text } = await generateText({
          model: sdkModels.anthropic(NOWHERE),
          messages,
          tools,
        });
        if (toolCalls.length === 0) return text;
        const results = toolCalls.map(({ toolCallId, toolName, input }) => ({
          type: 'tool-result',
          toolCallId,
          toolName,
          output: { type: 'text', value: search.execute(input) },
        }));
        messages.push(...response.messages, { role: 'tool', content: results });
      }
    };
    const result = await run(team, 'Go', { script });
    expect(result.outline()).toBe(SEARCHED);
    passes(result, (it) => it.toHaveUsedTool('search', { times: 3 }));
  });

  test("LangChain's bare model and unnamed agent", async () => {
    const model = new OwnChatModel();
    const writer = createAgent({ model, systemPrompt: 'Write it.', tools: toolsOf({ search }) });
    const team = async (content) => {
      await model.invoke([
        ['system', 'Route it.'],
        ['user', content],
      ]);
      return writer.invoke({ messages: [{ role: 'user', content }] });
    };
    const result = await run(team, 'Go', { agents, script: { router: ['A'], writer: [searching('a'), 'Done.'] } });
    expect(namesOf(result)).toEqual(['router', 'writer', 'writer']);
    passes(result, (it) => it.toHaveUsedTool('search', { by: 'writer' }));
  });
});

describe("Google's ADK", () => {
  setLogger(null);
  const agents = { triage: 'You route', billing: 'You refund', policy: 'You know the policy' };
  const turns = {
    triage: [{ tool: 'transfer_to_agent', input: { agentName: 'billing' } }],
    billing: [
      { tool: 'policy', input: { request: 'May I refund 7?' } },
      { tool: 'refund', input: { id: '7' } },
      'Done.',
    ],
    policy: ['You may.'],
  };

  function teamAt(url) {
    vi.stubEnv('GOOGLE_GEMINI_BASE_URL', url);
    onTestFinished(() => vi.unstubAllEnvs());
    const model = new Gemini({ model: 'gemini-2.5-flash', apiKey: KEY });
    const refund = new FunctionTool({
      name: 'refund',
      description: 'Refunds',
      parameters: z.object({ id: z.string() }),
      execute: ({ id }) => ({ refunded: id }),
    });
    const policy = new AgentTool({
      agent: new LlmAgent({ name: 'policy', model, instruction: 'You know the policy.' }),
    });
    const billing = new LlmAgent({ name: 'billing', model, instruction: 'You refund.', tools: [refund, policy] });
    return new LlmAgent({ name: 'triage', model, instruction: 'You route.', subAgents: [billing] });
  }

  const asking = (agent, streamingMode) => async (text) => {
    const runner = new InMemoryRunner({ agent });
    let answer;
    const message = { userId: 'ada', newMessage: { role: 'user', parts: [{ text }] }, runConfig: { streamingMode } };
    for await (const event of runner.runEphemeral(message)) answer = event.content?.parts[0]?.text || answer;
    return answer;
  };

  test.each(['none', 'sse'])(
    'hands off, delegates and uses a tool, scripted and live, with streaming %s',
    async (mode) => {
      const { triage, billing, policy } = turns;
      const inOrder = [triage[0], billing[0], policy[0], billing[1], billing[2], 'Bye.'];
      const { url } = await modelServer(({ count }) => inOrder[count - 1]);
      const scripted = await run(asking(teamAt(NOWHERE), mode), 'Refund order 7', { agents, script: turns });
      const live = await run(asking(teamAt(url), mode), 'Refund order 7', { agents });
      // Where a stream reports its usage, the framework asks the first agent once more at the end.
      expect(live.handoffs.map(({ to }) => to)).toEqual(mode === 'sse' ? ['billing', 'triage'] : ['billing']);
      if (mode === 'none') expect(live.outline()).toBe(scripted.outline());
      for (const result of [scripted, live]) {
        passes(result, (it) => it.toHandoffTo('billing', { from: 'triage', via: 'model' }));
        passes(result, (it) =>
          it.toDelegateTo('policy', { from: 'billing', input: 'May I refund 7?', output: 'You may.' }),
        );
        passes(result, (it) => it.toHaveUsedTool('refund', { by: 'billing', output: { refunded: '7' } }));
      }
      passes(scripted, (it) => it.toBeAnsweredBy('billing'));
      // The next agent is told of this call only in words.
      throws(scripted, (it) => it.toHaveUsedTool('transfer_to_agent'), 'transfer_to_agent, but its outcome is unknown');
    },
  );

  test('its agent, passed directly, gets the function to wrap it in', async () => {
    const { message } = await errorOf(run(teamAt(NOWHERE), 'Hi'));
    expect(message).toContain('run((prompt) => agent.runAsync(prompt), prompt)');
  });
});

test.each([
  ['generateText', { generateText() {} }],
  ['run', { llm: {}, run: (prompt) => prompt.trim() }],
])('so does any other agent with a method %s', async (method, agent) => {
  expect((await errorOf(run(agent, 'Hi'))).message).toContain(`run((prompt) => agent.${method}(prompt), prompt)`);
});
