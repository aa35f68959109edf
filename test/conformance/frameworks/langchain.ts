import { MemorySaver } from '@langchain/langgraph';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { createHandoffTool, createSwarm } from '@langchain/langgraph-swarm';
import { createDeepAgent } from 'deepagents';
import { createAgent, humanInTheLoopMiddleware } from 'langchain';
import { z } from 'zod';
import { ask, capped, OwnChatModel, toolsOf } from './langchain-core.ts';

export { OwnChatModel, toolsOf };

const guarded = ({ tools = {} }) =>
  Object.fromEntries(Object.keys(tools).flatMap((name) => (tools[name].needsApproval ? [[name, true]] : [])));
const needsThread = (spec) => Object.keys(guarded(spec)).length > 0 || spec.subAgents?.some(needsThread);
const checkpointerFor = (spec) => (needsThread(spec) ? new MemorySaver() : undefined);

function allToolsOf(spec) {
  const delegates = (spec.subAgents ?? []).map((inner) => {
    const agent = agentOf(inner);
    return [inner.name, { schema: z.object({ task: z.string() }), execute: ({ task }) => ask(agent, task) }];
  });
  return toolsOf({ ...spec.tools, ...Object.fromEntries(delegates) });
}

function agentOf(spec, extras = {}) {
  const interruptOn = guarded(spec);
  return createAgent({
    name: spec.name,
    systemPrompt: `You are the ${spec.name}.`,
    model: spec.model ?? new OwnChatModel(spec.brain),
    tools: allToolsOf(spec),
    responseFormat: spec.output,
    middleware: Object.keys(interruptOn).length > 0 ? [humanInTheLoopMiddleware({ interruptOn })] : [],
    ...extras,
  });
}

export const langChainAgent = {
  name: 'createAgent',
  build: (spec) => capped(agentOf(spec, { checkpointer: checkpointerFor(spec) }), spec),
  delegate: (to, task) => ({ tool: to, input: { task } }),
  approvesSubAgents: true,
  canEdit: true,
  ask,
};

function deepSpecOf(spec) {
  const { name, brain, tools } = spec;
  const systemPrompt = `You are the ${name}.`;
  return {
    name,
    description: name,
    systemPrompt,
    model: spec.model ?? new OwnChatModel(brain),
    tools: toolsOf(tools),
    interruptOn: guarded(spec),
  };
}

export const deepAgent = {
  name: 'createDeepAgent',
  build: (spec) =>
    capped(
      createDeepAgent({
        ...deepSpecOf(spec),
        subagents: spec.subAgents?.map(deepSpecOf),
        responseFormat: spec.output,
        checkpointer: checkpointerFor(spec),
      }),
      { maxSteps: spec.maxSteps && spec.maxSteps * 3 },
    ),
  ownDelegate: (to, description) => ({ tool: 'task', input: { subagent_type: to, description } }),
  approvesSubAgents: true,
  canEdit: true,
  // Its middleware lets a tool's error, and so a sub-agent's, end the run.
  rethrowsToolErrors: true,
  ask,
};

const membersOf = (spec) => [spec, ...(spec.handoffs ?? []).flatMap(membersOf)];

function swarmMemberOf(spec) {
  const transfers = (spec.handoffs ?? []).map(({ name }) => createHandoffTool({ agentName: name }));
  const tools = [...allToolsOf(spec), ...transfers];
  if (spec.output || needsThread(spec)) return agentOf(spec, { tools }).graph;
  const { name, brain } = spec;
  return capped(
    createReactAgent({ name, prompt: `You are the ${name}.`, llm: spec.model ?? new OwnChatModel(brain), tools }),
    spec,
  );
}

export const swarm = {
  name: 'a LangGraph swarm',
  build(spec) {
    const members = [...new Map(membersOf(spec).map((member) => [member.name, member])).values()];
    const graph = createSwarm({ agents: members.map(swarmMemberOf), defaultActiveAgent: spec.name });
    return graph.compile({ checkpointer: checkpointerFor(spec) });
  },
  hasHandoffs: true,
  resumesAt: 'last',
  // Its state has no channel for it.
  dropsOutput: true,
  delegate: langChainAgent.delegate,
  approvesSubAgents: true,
  canEdit: true,
  ask,
};
