import { PrivateApi } from '../kit/private-api.ts';

export const TRANSFER_PREFIX = 'transfer_to_';
export const TRANSFER_DESCRIPTION = 'tool to transfer control to';
export const ACTIVE_AGENT_KEY = 'currentActiveAgent';
export const SUB_AGENT_FAILURE = 'An error thrown from a tool call';
export const TASK_TAG = '<Input>';
export const REPAIR_PROMPT = 'The model tried to call the tool';

export const DEEP_AGENTS = new PrivateApi('@deepagents/agent', ['0.29'], {
  handoff: "holds an agent's name and tools",
  handoffTool: "holds an agent's transfer tool",
  handoffToolName: "names an agent's transfer tool",
  toHandoffs: 'lists the agents that one can hand off to',
  toolsNames: 'shows which agent takes a step',
  [TRANSFER_PREFIX]: 'begins the name of a transfer tool',
  [TRANSFER_DESCRIPTION]: "tells a transfer tool from a sub-agent's",
  [ACTIVE_AGENT_KEY]: 'notes in the context who has control',
  [SUB_AGENT_FAILURE]: 'marks the tool of a sub-agent, and its failure',
  [REPAIR_PROMPT]: "marks a request to repair a tool's input",
});
