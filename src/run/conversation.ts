import type { Stubs } from '../script/stubs.ts';
import { type Rule, rule } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { ENDINGS } from '../trace/outline.ts';
import { isObject, isPlainObject } from '../trace/values.ts';
import type { Run } from './result.ts';

const CONVERSATION = Symbol.for('agent-matchers.conversation');

/** What a driver needs to go on from a run. Only the driver of that `kind` can read `history`. */
interface Continuation {
  kind: string;
  history: unknown;
  /** How many runs of the conversation came before it. */
  turn: number;
  /** For an interrupted run, whose waiting calls may have stubs of their own. */
  stubs?: Stubs | undefined;
}

export const EARLIER_RUN: Rule = rule(
  'the result of an earlier run(), awaited and not a copy',
  (value) => isObject(value) && CONVERSATION in value,
);

export function keepConversation(run: Run, conversation: Continuation): void {
  Object.defineProperty(run, CONVERSATION, { value: conversation });
}

export function conversationOf(run: object): Continuation {
  return Reflect.get(run, CONVERSATION);
}

/** The options of `run()` that decide how an earlier run goes on. */
interface Continuing {
  after?: Run<unknown, unknown, unknown>;
  approve?: unknown;
  context?: unknown;
}

/** The options with the earlier run's context, unless they bring their own. Throws if that run cannot go on. */
export function continuing<Options extends Continuing>(options: Options, kind: string, isResuming: boolean): Options {
  const { after } = options;
  if (!after) return options;
  if (isResuming && after.status !== 'interrupted')
    throw new UsageError(
      `A prompt of null resumes an interrupted run, but the one in \`after\` ${ENDINGS[after.status]}.`,
    );
  if (isResuming && !options.approve)
    throw new UsageError('Resuming an interrupted run takes `approve`, to answer what it waits for.');
  if (!isResuming && after.status !== 'completed') {
    const advice = after.status === 'interrupted' ? ' To resume it, pass null as the prompt, and `approve`.' : '';
    throw new UsageError(`\`after\` needs a run that completed, but this one ${ENDINGS[after.status]}.${advice}`);
  }
  const earlier = conversationOf(after).kind;
  if (earlier !== kind) throw new UsageError(`\`after\` is a run of ${earlier}, so ${kind} cannot continue it.`);
  const hadNone = isPlainObject(after.context) && Reflect.ownKeys(after.context).length === 0;
  return { ...options, context: options.context ?? (hadNone ? undefined : after.context) };
}
