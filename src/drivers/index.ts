import { isSdkAgent } from './ai-sdk/is-agent.ts';
import { isDeepAgent } from './deepagents/agent.ts';
import type { TeamCall } from './function/driver.ts';
import { isPlainSystem } from './kinds.ts';
import type { Driver } from './kit/driver.ts';
import { isGraphTeam } from './langchain/graph/shape.ts';
import { isOpenAiAgent } from './openai/team.ts';

let loading: Promise<typeof import('./all.ts')> | undefined;

/**
 * The driver for a team that `checkTeam` has passed. The drivers load with the first run. Frameworks come first,
 * because their objects also have the methods of a plain system.
 */
export async function driverFor(team: unknown): Promise<Driver> {
  loading ??= import('./all.ts');
  const drivers = await loading;
  if (isDeepAgent(team)) return drivers.deepAgentsDriver(team);
  if (isSdkAgent(team)) return drivers.sdkAgentDriver(team);
  if (isGraphTeam(team)) return drivers.graphDriver(team);
  if (isOpenAiAgent(team)) return drivers.openAiDriver(team);
  return isPlainSystem(team) ? drivers.plainDriver(team as object) : drivers.functionDriver(team as TeamCall);
}
