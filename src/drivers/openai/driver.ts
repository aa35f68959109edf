import type { Driver } from '../kit/driver.ts';
import type { Method, SchemaOutput } from '../kit/types.ts';
import { readOpenAiAgents } from './read.ts';
import { isOpenAiAgent } from './team.ts';
import type { Agent } from './types.ts';

export interface OpenAiTypes<Team> {
  team: { asTool: Method };
  output: Team extends { outputType: infer Schema } ? SchemaOutput<Schema> : never;
  result: { rawResponses: unknown };
}

export const openAiDriver: Driver = {
  kind: 'an @openai/agents agent',
  matches: isOpenAiAgent,
  describe: readOpenAiAgents,
  isCapError: ({ name, message }) => name === 'MaxTurnsExceededError' || /^Max turns \(\d+\) exceeded/.test(message),
  load: () => import('./runtime.ts'),
} satisfies Driver<Agent>;
