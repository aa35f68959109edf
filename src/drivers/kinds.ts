import { UsageError } from '../support/usage-error.ts';
import { brief } from '../trace/print.ts';
import { isObject, isThenable } from '../trace/values.ts';
import { isSdkAgent } from './ai-sdk/is-agent.ts';
import { isDeepAgent } from './deepagents/agent.ts';
import { isGraphTeam } from './langchain/graph/shape.ts';
import { isOpenAiAgent } from './openai/team.ts';

export const PLAIN_METHODS = ['invoke', 'run', 'execute', 'stream'] as const;

function isFrameworkTeam(value: unknown): boolean {
  return isDeepAgent(value) || isSdkAgent(value) || isGraphTeam(value) || isOpenAiAgent(value);
}

export function isPlainSystem(value: unknown): boolean {
  return (
    (isObject(value) || typeof value === 'function') &&
    PLAIN_METHODS.some((method) => typeof Reflect.get(value, method) === 'function')
  );
}

export function checkTeam(team: unknown, owner: string): void {
  const isFunction = typeof team === 'function' && !/^class\b/.test(Function.prototype.toString.call(team));
  if (!isFunction && !isFrameworkTeam(team) && !isPlainSystem(team))
    throw new UsageError(`${owner}: ${describe(team)}`);
}

function describe(team: unknown): string {
  if (isThenable(team)) return 'the team is a promise. Did you forget await?';
  if (typeof team === 'function') return `the team is the class ${team.name}. Did you forget new?`;
  if (isObject(team) && 'addNode' in team && 'compile' in team)
    return 'the team is a graph builder. Did you forget compile()?';
  const inner = isObject(team) ? Object.keys(team).find((key) => isFrameworkTeam(team[key])) : undefined;
  if (inner !== undefined) return `the team is an object that holds an agent. Did you mean its \`${inner}\`?`;
  return `${brief(team)} is not a team. A team is an agent or a function; any other system must have an invoke(), run(), or execute() method.`;
}
