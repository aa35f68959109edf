import type { RunInput } from '../drivers/kit/prompt.ts';
import { collector } from './collector.ts';
import type { RunOptions } from './options.ts';
import type { Extras, RunOutcome } from './run-session.ts';
import { trialContexts } from './trial-context.ts';

let loading: Promise<typeof import('./run-session.ts')> | undefined;

/** Sessions load with the first run, which keeps them out of a cold import. */
export function loadSessions(): Promise<typeof import('./run-session.ts')> {
  loading ??= import('./run-session.ts');
  return loading;
}

/** One run, from checked arguments to a result or a rejection. */
export async function executeRun(
  team: unknown,
  prompt: RunInput,
  given: RunOptions,
  extras: Extras,
): Promise<RunOutcome> {
  // Before any wait, while the runner still names the test that began the run.
  const collect = trialContexts.getStore()?.isJudge || extras.isUnreported ? undefined : collector.begin?.(team);
  const { runSession } = await loadSessions();
  return await runSession(team, prompt, given, extras, collect);
}
