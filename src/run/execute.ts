import type { RunInput } from '../drivers/kit/prompt.ts';
import type { SessionOptions } from '../session/options.ts';
import type { Session } from '../session/session.ts';
import type { Redaction } from '../trace/masking.ts';
import type { Trace } from '../trace/types.ts';
import { attempts } from './attempt.ts';
import { collector } from './collector.ts';
import type { RunOptions } from './options.ts';
import type { Run } from './result.ts';

/** What the adapter, a conversation or a search adds to a run. With `replies`, checking the script is the caller's job. */
export interface Extras extends Pick<SessionOptions, 'name' | 'onText' | 'systemInput' | 'replies' | 'earlierTurn'> {
  /** The caller decides what the reporters get. */
  isUnreported?: boolean;
  /** An earlier run whose secrets the cassette must mask too. */
  secretsFrom?: Run;
  onStart?(session: Session): void;
  finalText?(text: string, response: unknown): string | Promise<string>;
}

export interface RunOutcome {
  run: Run;
  trace: Trace;
  /** What the team itself returned. */
  response: unknown;
}

export type Collect = ReturnType<NonNullable<typeof collector.begin>>;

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
  const collect = attempts.getStore()?.isJudge || extras.isUnreported ? undefined : collector.begin?.(team);
  const { runSession } = await loadSessions();
  return await runSession(team, prompt, given, extras, collect);
}

export function redactionIn({ cassette }: RunOptions): Redaction {
  return (typeof cassette === 'object' && cassette.redact) || [];
}
