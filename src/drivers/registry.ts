import { type AiSdkTypes, aiSdkDriver } from './ai-sdk/driver.ts';
import { type ChatRouteTypes, chatRouteDriver } from './chat-route/driver.ts';
import { claudeDriver } from './claude/driver.ts';
import { type DeepAgentsTypes, deepAgentsDriver } from './deepagents/driver.ts';
import { functionDriver } from './function/driver.ts';
import type { Driver } from './kit/driver.ts';
import { agentExecutorDriver, type LangChainTypes, langChainDriver } from './langchain/driver.ts';
import { type MastraTypes, mastraAgentDriver, mastraWorkflowDriver } from './mastra/driver.ts';
import { type OpenAiTypes, openAiDriver } from './openai/driver.ts';
import { type PlainTypes, plainDriver } from './plain/driver.ts';

export { type ChatRouteOptions, chatRoute } from './chat-route/driver.ts';

/** The first that matches a team runs it. Frameworks come first, since their objects have a plain system's methods too. */
export const DRIVERS: readonly Driver[] = [
  // Ahead of the AI SDK, whose reader would take Mastra's results for its own.
  mastraAgentDriver,
  mastraWorkflowDriver,
  deepAgentsDriver,
  aiSdkDriver,
  langChainDriver,
  agentExecutorDriver,
  openAiDriver,
  chatRouteDriver,
  claudeDriver,
  plainDriver,
  functionDriver,
];

/**
 * The same drivers for the type checker, by shape, so that the public types need no framework. Each gives the shape
 * of its `team`, the `output` that it reads from the schema of `Team`, and the shape of its framework's `result`.
 * It may add the `inputs` of the team's tools, and its `state`. The published types include all that a `driver.ts`
 * exports, so it exports its driver as a plain `Driver`, without the framework's type for the team.
 */
export type DriverTypes<Team = unknown> =
  | DeepAgentsTypes<Team>
  | AiSdkTypes<Team>
  | LangChainTypes<Team>
  | OpenAiTypes<Team>
  | MastraTypes<Team>
  | ChatRouteTypes
  | PlainTypes;
