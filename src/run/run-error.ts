import type { Session } from '../session/session.ts';
import { JEST_ESM_HINT, needsJestFlag } from '../support/peer.ts';
import { isUsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { eventsOf } from '../trace/events.ts';
import { excerpt } from '../trace/excerpt.ts';
import { printName, printNames, shorten } from '../trace/print.ts';
import { reportedSecretsOf } from '../trace/secrets.ts';
import type { Trace } from '../trace/types.ts';
import { isObject } from '../trace/values.ts';
import type { Run } from './result.ts';

const BRAND = Symbol.for('agent-matchers.run-error');

/**
 * A run failed, timed out or was aborted. `cause` is what was thrown, or a masked copy where that holds a secret.
 *
 * @example
 * await expect(run(team, 'Hi', { timeout: 5 })).rejects.toThrow(RunError);
 */
export class RunError extends Error {
  override name = 'RunError';
  /** The run as far as it got. */
  declare readonly run: Run;

  constructor(message: string, options: { run: Run; cause?: unknown }) {
    super(message, { cause: options.cause });
    // Not enumerable, or runners would print the whole run below the message that already shows it.
    Object.defineProperties(this, { run: { value: options.run }, [BRAND]: { value: true } });
  }

  /** Holds across the ESM and CommonJS builds, which each have this class. */
  static override [Symbol.hasInstance](value: unknown): value is RunError {
    return isObject(value) && BRAND in value;
  }
}

const FAKE_TIMERS_HINT =
  'Fake timers are on, so whatever waits for a timer inside the team waits until the test advances them.';
const KEY_HINT =
  "The provider's client wants a key that this run could not supply. Unless you are recording, any text will do.";
const MISSING_KEY = /api.?key.*(missing|not found|not set)|missing (credentials|api.?key)|set an api.?key/is;

export function runErrorMessage(trace: Trace, cause: unknown, session: Session, hints: string[]): string {
  const { agents, tools } = eventsOf(trace);
  const activations = agents.map(({ activation }) => activation);
  const quoted = (text: string): string => shorten(reportedSecretsOf(trace).maskMessage(text), 1000);
  if (trace.status === 'failed') {
    const failed = activations.filter(({ error }) => error?.message === trace.error?.message);
    const where = failed.length === 0 ? '' : ` in ${printNames(failed.map(({ agent }) => agent))}`;
    const paragraphs = [`The run failed${where}: ${quoted(withCause(cause))}`];
    if (needsJestFlag(cause)) paragraphs.push(JEST_ESM_HINT);
    if (session.isOffline && MISSING_KEY.test(messageOf(cause))) paragraphs.push(KEY_HINT);
    return [...paragraphs, ...hints, excerpt(trace, failed)].join('\n\n');
  }

  const running = activations.filter(({ status }) => status === 'unfinished');
  const calls = tools.map(({ call }) => call).filter(({ status }) => status === 'unfinished');
  const names = new Set(running.map(({ agent }) => agent));
  const who = names.size === 0 ? '' : ` while ${printNames(names)} ${names.size === 1 ? 'was' : 'were'} running`;
  const waiting =
    calls.length === 0 ? '' : `, waiting for ${[...new Set(calls.map(({ name }) => printName(name)))].join(', ')}`;
  const tree = excerpt(trace, [...running, ...calls]);
  if (trace.status === 'aborted') return `The run was aborted${who}${waiting}: ${quoted(messageOf(cause))}\n\n${tree}`;
  const paragraphs = [`The run timed out after ${session.timeoutMs} ms${who}${waiting}.`];
  if ('clock' in setTimeout || '_isMockFunction' in setTimeout) paragraphs.push(FAKE_TIMERS_HINT);
  return [...paragraphs, ...session.hints.timeout, tree].join('\n\n');
}

/** A framework's own error often says only what went wrong, and its cause says where. */
function withCause(error: unknown): string {
  const message = messageOf(error);
  const detail = isObject(error) && error.cause !== undefined ? messageOf(error.cause) : '';
  return message.includes(detail) ? message : `${message}\nCaused by: ${detail}`;
}

/** Why a run of our own rejected, such as a judge's, without the tree of that run. */
export function reasonOf(error: Error): string {
  return isUsageError(error) ? error.message.replace(/\n\nRun stopped[\s\S]*/, '') : messageOf(error.cause ?? error);
}
