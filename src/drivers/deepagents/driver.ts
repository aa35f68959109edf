import type { Driver } from '../kit/driver.ts';
import type { SchemaOutput } from '../kit/types.ts';
import { type DeepAgent, isDeepAgent } from './agent.ts';
import { readDeepAgents } from './read.ts';

export interface DeepAgentsTypes<Team> {
  team: { handoffToolName: string };
  output: Team extends { handoffToolName: string; output?: infer Schema } ? SchemaOutput<NonNullable<Schema>> : never;
  result: never;
}

export const deepAgentsDriver: Driver = {
  kind: 'an @deepagents/agent agent',
  matches: isDeepAgent,
  describe: readDeepAgents,
  load: () => import('./runtime.ts'),
} satisfies Driver<DeepAgent>;
