import { PrivateApi } from '../kit/private-api.ts';

export const MASTRA = new PrivateApi('@mastra/core', ['1.85'], {
  'mastra.storage.runFenceContext': 'shows that the app has loaded it',
  __getOverridableFields: "gives an agent's tools",
  __getStaticAgents: "gives an agent's sub-agents",
  getLLM: "gives the object that runs an agent's loop",
  genTitle: "asks a model for a thread's title",
  resolveAuth: 'finds the key for a model that is given by its name',
  wrapToolsWithHooks: "gets an agent's tools before it runs them",
  runProcessInputStep: 'gives the tools that a processor adds to a step',
  validateInput: "checks a tool's input",
  'agentic-loop': "is the workflow of an agent's loop",
  toolCallStep: 'carries out a tool call',
  executeStep: "runs a workflow's step",
  executeStepWithRetry: 'runs each attempt at a step',
  prevOutput: "is a step's input",
  executionPath: 'says where in its workflow a step stands',
  __agentRef: 'is the agent behind a step',
  __toolRef: 'is the tool behind a step',
  foreachOutput: 'holds the calls of a suspended turn in its snapshot',
  toolCallSuspended: 'holds what a suspended tool asks',
});

export type Member = keyof typeof MASTRA.members;
