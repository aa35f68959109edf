import type { TeamFunction } from '../drivers/function/types.ts';
import { checkOptions } from '../support/check.ts';
import { isUsageError } from '../support/usage-error.ts';
import type { Message, Prompt } from '../trace/types.ts';
import { attempts } from './attempt.ts';
import { executeRun } from './execute.ts';
import { checkPrompt, RUN_OPTIONS, type RunOptions } from './options.ts';
import type { Run } from './result.ts';
import type { AgentOutput, FunctionOutput, TeamObject } from './team.ts';
import { driverFor } from './team.ts';

type NoContext = Record<string, unknown>;

/**
 * Runs a team on a prompt and records what it does. The team is your production object, unchanged.
 *
 * @example
 * const result = await run(team, 'Write about otters', {
 *   script: { coordinator: [{ handoff: 'writer' }], writer: ['Otters hold hands.'] },
 * });
 * expect(result).toHandoffTo('writer');
 */
export function run<Team extends TeamObject, Context extends object = NoContext>(
  team: Team,
  prompt: Prompt,
  options?: RunOptions<Context>,
): Promise<Run<AgentOutput<Team>, Context>>;
/** Runs a function that calls agents itself, and records what they do. */
export function run<Result, Context extends object = NoContext>(
  team: TeamFunction<string, Context, Result>,
  prompt: string,
  options?: RunOptions<Context>,
): Promise<Run<FunctionOutput<Awaited<Result>>, Context>>;
/** Runs a function that calls agents itself on a conversation, and records what they do. */
export function run<Result, Context extends object = NoContext>(
  team: TeamFunction<Message[], Context, Result>,
  prompt: readonly Message[],
  options?: RunOptions<Context>,
): Promise<Run<FunctionOutput<Awaited<Result>>, Context>>;
/** Continues a conversation with such a function, which gets the history and the prompt as one list. */
export function run<Result, Context extends object = NoContext>(
  team: TeamFunction<Message[], Context, Result>,
  prompt: string,
  options: RunOptions<Context> & { after: Run<unknown, Context> },
): Promise<Run<FunctionOutput<Awaited<Result>>, Context>>;
export async function run(team: unknown, prompt: Prompt, options: RunOptions = {}): Promise<Run> {
  try {
    driverFor(team, 'run()');
    checkPrompt(prompt, 'run()');
    checkOptions(options, RUN_OPTIONS, 'run()');
    return (await executeRun(team, prompt, options, {})).run;
  } catch (error) {
    const attempt = attempts.getStore();
    if (attempt && isUsageError(error)) attempt.misuse = error;
    throw error;
  }
}
