import { ChatAnthropic } from '@langchain/anthropic';
import { LangChainTracer } from '@langchain/core/tracers/tracer_langchain';
import {
  Command,
  END,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { createDeepAgent } from 'deepagents';
import { createAgent, createMiddleware, modelCallLimitMiddleware } from 'langchain';
import { deepAgent, langChainAgent, OwnChatModel, swarm, toolsOf } from '../../conformance/frameworks/langchain.ts';
import { call, commonCases, schema, withinAiSdkTool } from './common.ts';

const graph = () => new StateGraph(MessagesAnnotation);
const says = (content) => () => ({ messages: [{ role: 'assistant', content }] });
const provider = () => new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'unused', maxRetries: 0 });
const search = (execute) => toolsOf({ search: { schema, execute } });
const only = (cases, pattern) => Object.fromEntries(Object.entries(cases).filter(([name]) => pattern.test(name)));

/** Two chains side by side, so that an edge cannot be told from the order in which nodes ran. */
const chains = () =>
  graph()
    .addNode('a', says('A'))
    .addNode('b', says('B'))
    .addNode('after_a', says('After A'))
    .addNode('sent', says('Sent'))
    .addNode('aside', says('Aside'))
    .addNode('join', () => new Command({ goto: 'last' }), { ends: ['last'] })
    .addNode('last', says('Last'))
    .addEdge(START, 'a')
    .addEdge(START, 'b')
    .addEdge(START, 'aside')
    .addEdge('a', 'after_a')
    .addConditionalEdges('b', (state) => [new Send('sent', { ...state }), new Send('sent', { ...state })], ['sent'])
    .addEdge(['after_a', 'aside'], 'join')
    .compile();

const handBuilt = (execute, model = provider().bindTools(search(execute))) =>
  graph()
    .addNode('clerk', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode('tools', new ToolNode(search(execute)))
    .addEdge(START, 'clerk')
    .addConditionalEdges('clerk', toolsCondition, ['tools', END])
    .addEdge('tools', 'clerk')
    .compile();
const stubbed = { script: { clerk: [call('search'), 'Done.'] }, tools: { search: () => 'stub' } };

export const cases = {
  'within a tool of the AI SDK': (given) => withinAiSdkTool(langChainAgent, given),
  ...commonCases(langChainAgent),
  ...only(commonCases(swarm), /: a team/),
  ...only(commonCases(deepAgent), /: a team($|'s)/),
  'a file tool in memory': ({ run }) =>
    run(createDeepAgent({ name: 'main', model: provider() }), {
      realTools: false,
      script: { main: [{ tool: 'ls' }, 'Done.'] },
    }),
  'edges, a Send, a join and a Command': ({ run }) => run(chains()),
  'their graph': ({ describeTeam }) => describeTeam(chains()),
  'a tool node': ({ run, forbid }) => run(handBuilt(forbid('the stubbed tool')), stubbed),
  "a provider's model with no tools": ({ run }) =>
    run(
      handBuilt(() => 'found', provider()),
      { script: { clerk: ({ tools }) => `Tools: ${tools}` } },
    ),
  "a subgraph's own interrupt": ({ run }) => {
    const inner = graph()
      .addNode('draft', says('Draft'))
      .addNode('review', () => says(`Answered ${interrupt('Send it?')}`)())
      .addEdge(START, 'draft')
      .addEdge('draft', 'review')
      .compile();
    const outer = graph().addNode('desk', inner).addEdge(START, 'desk').compile({ checkpointer: new MemorySaver() });
    return run(outer, { approve: () => true });
  },
  "a middleware's cap and model": ({ run }) => {
    const model = new OwnChatModel();
    const asks = createMiddleware({ name: 'Asks', beforeModel: async () => void (await model.invoke('Ok?')) });
    const middleware = [modelCallLimitMiddleware({ runLimit: 1, exitBehavior: 'end' }), asks];
    return run(createAgent({ name: 'clerk', model, tools: search(() => 'found'), middleware }), {
      script: { clerk: ['Ok.', call('search')] },
    });
  },
  'a bare model with structured output': ({ run }) =>
    run(
      (prompt) => provider().withStructuredOutput(schema, { method: 'functionCalling', name: 'query' }).invoke(prompt),
      {
        script: { agent: [{ output: { q: 'a' } }] },
      },
    ),
  'a bare model that streams events': ({ run, forbid }) => {
    const model = new OwnChatModel();
    model._streamChatModelEvents = forbid('the model');
    return run(async (prompt) => (await model.streamEvents(prompt)).text, { script: { agent: ['Done.'] } });
  },
  "Anthropic's model": ({ run }) =>
    run(createAgent({ model: new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey: 'unused' }) }), {
      mode: 'stream',
      script: { agent: ['Done.'] },
    }),
  LangSmith: ({ run, forbid }) => {
    const send = forbid('LangSmith');
    const callbacks = [new LangChainTracer({ client: { createRun: send, updateRun: send } })];
    return run((prompt) => new OwnChatModel().invoke(prompt, { callbacks }), { script: { agent: ['Done.'] } });
  },
};
