import type { Driver } from '../drivers/kit/driver.ts';
import type { Method } from '../drivers/kit/types.ts';
import { PLAIN_METHODS } from '../drivers/plain/types.ts';
import { DRIVERS, type DriverTypes } from '../drivers/registry.ts';
import { UsageError } from '../support/usage-error.ts';
import { brief } from '../trace/print.ts';
import type { Trace } from '../trace/types.ts';
import { type Fields, isObject, isThenable } from '../trace/values.ts';

/** A framework's agent or graph, or a plain system. */
export type TeamObject = DriverTypes['team'];

/** Whatever `run()` takes. */
export type AnyTeam = TeamObject | Method;

/** The type of `run.output` for an agent, from its schema. */
export type AgentOutput<Team> = Team extends unknown
  ? [DriverTypes<Team>['output']] extends [never]
    ? unknown
    : DriverTypes<Team>['output']
  : never;

/** The type of `run.output` for what a function team returns. */
export type FunctionOutput<Result> = Result extends string
  ? undefined
  : Result extends
        | DriverTypes['result']
        | { bodyUsed: boolean }
        | AsyncIterable<unknown>
        | { getReader: Method }
        | Method
    ? unknown
    : Result;

/** The driver of a team. For any other value it throws, in the name of `owner`. */
export function driverFor(team: unknown, owner: string): Driver {
  const driver = DRIVERS.find(({ matches }) => matches(team));
  if (driver) return driver;
  throw new UsageError(`${owner}: ${whyNoTeam(team)}`);
}

/** The methods with which other frameworks start an agent. */
const ENTRY_METHODS = [
  'generate',
  'generateText',
  'chat',
  'runAsync',
  'runSync',
  'prompt',
  'ask',
  'send',
  'call',
  'start',
];

function wrappingAdvice(agent: Fields): string | undefined {
  const method = [...ENTRY_METHODS, ...PLAIN_METHODS].find((name) => typeof agent[name] === 'function');
  return (
    method &&
    `Wrap it in a function that calls it as your app does:\n\n  run((prompt) => agent.${method}(prompt), prompt)`
  );
}

/** Another framework's agent may have a plain system's method, and then fails on the input that such a system takes. */
export function wrappingHint(team: unknown, { status, branches }: Trace): string[] {
  if (status !== 'failed' || branches.length > 0 || !isObject(team) || !driverFor(team, 'run()').isOpaque) return [];
  const looksLikeAgent =
    ['model', 'llm', 'instructions', 'systemPrompt', 'agents'].some((key) => key in team) ||
    /Agent/.test(team.constructor?.name);
  return looksLikeAgent
    ? [`It was run as a plain system. Is it an agent of a framework without a driver? ${wrappingAdvice(team)}`]
    : [];
}

function whyNoTeam(value: unknown): string {
  if (isThenable(value)) return 'the team is a promise. Did you forget await?';
  const [mistake] = DRIVERS.flatMap((driver) => driver.explainMistake?.(value) ?? []);
  if (mistake) return mistake;
  const isAgent = (field: unknown): boolean => DRIVERS.some(({ isOpaque, matches }) => !isOpaque && matches(field));
  const inner = isObject(value) ? Object.keys(value).find((key) => isAgent(value[key])) : undefined;
  if (inner !== undefined) return `the team is an object that holds an agent. Did you mean its \`${inner}\`?`;
  const advice = isObject(value) && wrappingAdvice(value);
  if (advice) return `no driver knows this agent. ${advice}`;
  return `${brief(value)} is not a team. A team is an agent or a function; any other system must have an invoke(), run(), or execute() method.`;
}

/** What the drivers that have such a type read from a team's. */
type Shown<Team, Key extends string> = Extract<DriverTypes<Team>, Record<Key, unknown>>[Key];

/** The input of each tool that a team's type shows, by name, or `unknown` if it shows none. */
export type ToolInputs<Team> = [Shown<Team, 'inputs'>] extends [never] ? unknown : Shown<Team, 'inputs'>;

/** The type of `run.state`. */
export type GraphState<Team> = [Shown<Team, 'state'>] extends [never] ? Record<string, unknown> : Shown<Team, 'state'>;
