import { isObject } from '../../trace/values.ts';
import type { Driver } from '../kit/driver.ts';
import type { Method, SchemaOutput } from '../kit/types.ts';
import { readTeam } from './read.ts';
import { isAgent, isWorkflow } from './shape.ts';
import type { Agent, Workflow } from './types.ts';

type InputOf<Tool> = Tool extends { inputSchema?: infer Schema } ? SchemaOutput<NonNullable<Schema>> : unknown;

/** Of an agent's options, only the fallback for its structured output has that output's type. */
type OutputIn<Options> = Options extends { structuredOutput: infer Structured }
  ? Structured extends { errorStrategy: 'fallback'; fallbackValue: infer Output }
    ? Output
    : never
  : never;

type StateOf<State, Result> = unknown extends State ? Result : State;

export interface MastraTypes<Team> {
  team: { createRun: Method } | { listTools: Method; generate: Method };
  output: Team extends { createRun: Method; outputSchema: infer Schema }
    ? SchemaOutput<Schema>
    : Team extends { getDefaultOptions(...args: never[]): infer Options }
      ? OutputIn<Awaited<Options>>
      : never;
  inputs: Team extends { generate: Method; listTools(...args: never[]): infer Tools }
    ? { [Name in keyof Awaited<Tools> as string extends Name ? never : Name]: InputOf<Awaited<Tools>[Name]> }
    : never;
  state: Team extends { createRun: Method; outputSchema: infer Output; stateSchema?: infer State }
    ? StateOf<SchemaOutput<NonNullable<State>>, SchemaOutput<Output>>
    : never;
  result: { status: string; steps: unknown; input: unknown } | { fullStream: unknown; workflowId: string };
}

export const mastraAgentDriver: Driver = {
  kind: 'a Mastra agent',
  matches: isAgent,
  explainMistake: (value) =>
    isObject(value) && 'getAgentById' in value && 'getWorkflow' in value
      ? 'the team is a Mastra instance. Pass one of its members: mastra.getAgent(name) or mastra.getWorkflow(name).'
      : undefined,
  describe: (agent) => ({ graph: readTeam(agent) }),
  load: async () => ({ runtime: (await import('./runtime.ts')).agentRuntime }),
} satisfies Driver<Agent>;

export const mastraWorkflowDriver: Driver = {
  kind: 'a Mastra workflow',
  matches: isWorkflow,
  describe: ({ id, stepGraph }) => ({ graph: readTeam({ id, steps: stepGraph }) }),
  load: async () => ({ runtime: (await import('./runtime.ts')).workflowRuntime }),
} satisfies Driver<Workflow>;
