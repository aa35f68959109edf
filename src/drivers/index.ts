import { UsageError } from '../input/usage-error.ts';
import { brief } from '../trace/print.ts';
import { isObject, isThenable } from '../trace/values.ts';
import { isSdkAgent } from './ai-sdk/agent.ts';
import { sdkAgentDriver } from './ai-sdk/driver.ts';
import { isDeepAgent } from './deepagents/agent.ts';
import { deepAgentsDriver } from './deepagents/driver.ts';
import type { Driver } from './driver.ts';
import { functionDriver, type TeamCall } from './function.ts';
import { graphDriver } from './langchain/driver.ts';
import { isGraphTeam } from './langchain/shape.ts';
import { openAiDriver } from './openai/driver.ts';
import { isOpenAiAgent } from './openai/team.ts';
import { isPlainSystem, plainDriver } from './plain/driver.ts';

/** Frameworks come first, because their objects also have the methods of a plain system. */
export function driverFor(team: unknown, owner: string): Driver {
  if (isDeepAgent(team)) return deepAgentsDriver(team);
  if (isSdkAgent(team)) return sdkAgentDriver(team);
  if (isGraphTeam(team)) return graphDriver(team);
  if (isOpenAiAgent(team)) return openAiDriver(team);
  if (isPlainSystem(team)) return plainDriver(team);
  if (typeof team === 'function' && !isClass(team)) return functionDriver(team as TeamCall);
  throw new UsageError(`${owner}: ${describe(team)}`);
}

function isClass(value: object): boolean {
  return /^class\b/.test(Function.prototype.toString.call(value));
}

function describe(team: unknown): string {
  if (isThenable(team)) return 'the team is a promise. Did you forget await?';
  if (typeof team === 'function') return `the team is the class ${team.name}. Did you forget new?`;
  if (isObject(team) && 'addNode' in team && 'compile' in team)
    return 'the team is a graph builder. Did you forget compile()?';
  const inner = isObject(team)
    ? Object.keys(team).find((key) => [isDeepAgent, isSdkAgent, isGraphTeam, isOpenAiAgent].some((is) => is(team[key])))
    : undefined;
  if (inner !== undefined) return `the team is an object that holds an agent. Did you mean its \`${inner}\`?`;
  return `${brief(team)} is not a team. A team is an agent or a function; any other system must have an invoke(), run(), or execute() method.`;
}
