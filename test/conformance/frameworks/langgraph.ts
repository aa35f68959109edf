// Teams as apps built them before `createAgent`: on `createReactAgent`, or by hand. They run on LangGraph 0.2 and later.
import { SystemMessage, ToolMessage } from '@langchain/core/messages';
import * as langGraph from '@langchain/langgraph';
import { createReactAgent, ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { z } from 'zod';
import { ask, capped, OwnChatModel, toolsOf } from './langchain-core.ts';

const { END, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } = langGraph;

const needsThread = ({ tools = {}, subAgents = [] }) =>
  Object.values(tools).some(({ needsApproval }) => needsApproval) || subAgents.some(needsThread);

/** Makes a tool node ask a human about the guarded calls, in the form that LangChain's middleware later took. */
function addReview(node, specs = {}) {
  const run = node.run.bind(node);
  node.run = async (state, config) => {
    const calls = state.messages.at(-1).tool_calls;
    const guarded = calls.filter(({ name }) => specs[name]?.needsApproval);
    if (guarded.length === 0) return run(state, config);
    const { decisions } = interrupt({ actionRequests: guarded.map(({ name, args }) => ({ name, args })) });
    const results = calls.map((call) => {
      const { type, message = 'No.', edited_action: edit } = decisions[guarded.indexOf(call)] ?? {};
      if (type === 'reject') return new ToolMessage({ name: call.name, tool_call_id: call.id, content: message });
      return node.tools.find(({ name }) => name === call.name).invoke({ ...call, ...edit, type: 'tool_call' }, config);
    });
    return { messages: await Promise.all(results) };
  };
  return node;
}

function allToolsOf(spec, build) {
  const delegates = (spec.subAgents ?? []).map((inner) => {
    const agent = build(inner);
    return [inner.name, { schema: z.object({ task: z.string() }), execute: ({ task }) => ask(agent, task) }];
  });
  return toolsOf({ ...spec.tools, ...Object.fromEntries(delegates) });
}

const checkpointerFor = (spec) => (needsThread(spec) ? new MemorySaver() : undefined);

function reactAgentOf(spec, { transfers = [], checkpointer } = {}) {
  const agent = createReactAgent({
    // Early releases ignore `name`, and know `prompt` as `messageModifier`.
    name: spec.name,
    messageModifier: `You are the ${spec.name}.`,
    llm: spec.model ?? new OwnChatModel(spec.brain),
    tools: [...allToolsOf(spec, reactAgentOf), ...transfers],
    checkpointSaver: checkpointer,
  });
  // Early releases make a tool node of their own, even when they are given one.
  addReview(agent.nodes.tools.bound, spec.tools);
  return Object.assign(capped(agent, spec), { name: spec.name });
}

function graphOf(spec, checkpointer) {
  const toolNode = addReview(new ToolNode(allToolsOf(spec, graphOf)), spec.tools);
  const model = (spec.model ?? new OwnChatModel(spec.brain)).bindTools(toolNode.tools);
  const instructions = new SystemMessage(`You are the ${spec.name}.`);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode(spec.name, async ({ messages }) => ({ messages: [await model.invoke([instructions, ...messages])] }))
    .addNode('tools', toolNode)
    .addEdge(START, spec.name)
    .addConditionalEdges(spec.name, toolsCondition, ['tools', END])
    .addEdge('tools', spec.name);
  return capped(graph.compile({ checkpointer }), spec);
}

const common = {
  delegate: (to, task) => ({ tool: to, input: { task } }),
  lacksApprovals: interrupt === undefined,
  // The tool node of 0.2.39, which lacks this export, turns an interrupt within a tool into an error message.
  approvesSubAgents: 'getCurrentTaskInput' in langGraph,
  canEdit: true,
  // `responseFormat` costs a model call of its own, after the agent's answer.
  lacksOutput: true,
  ask,
};

export const reactAgent = {
  ...common,
  name: 'createReactAgent',
  build: (spec) => reactAgentOf(spec, { checkpointer: checkpointerFor(spec) }),
};

export const handBuiltGraph = {
  ...common,
  name: 'a hand-built graph',
  build: (spec) => graphOf(spec, checkpointerFor(spec)),
};

const membersOf = (spec) => [spec, ...(spec.handoffs ?? []).flatMap(membersOf)];

/** Takes the exports of @langchain/langgraph-swarm, which early releases of LangGraph cannot have. */
export const reactSwarm = ({ createHandoffTool, createSwarm }) => ({
  ...common,
  name: 'a swarm of createReactAgent',
  build(spec) {
    const agents = [...new Map(membersOf(spec).map((member) => [member.name, member])).values()].map((member) =>
      reactAgentOf(member, {
        transfers: (member.handoffs ?? []).map(({ name }) => createHandoffTool({ agentName: name })),
      }),
    );
    return createSwarm({ agents, defaultActiveAgent: spec.name }).compile({ checkpointer: checkpointerFor(spec) });
  },
  hasHandoffs: true,
  resumesAt: 'last',
});
