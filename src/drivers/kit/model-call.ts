import type { AvailableCalls } from '../../script/types.ts';
import type { Scope } from '../../session/scope.ts';
import { iterateIn, scopes } from '../../session/scope.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { printName } from '../../trace/print.ts';
import type { Answer } from './scripted-answer.ts';
import { scriptedAnswer } from './scripted-answer.ts';

/** One attempt at a step, in a framework's own terms. `Reply` is what that framework's models give. */
export interface ModelAttempt<Reply> {
  step: StepRecorder;
  available: AvailableCalls;
  /** The signal that the framework gave the model. */
  signal: AbortSignal | undefined;
  /** `scripted` takes an answer with an error too, as a stream that breaks off after its text. */
  canBreakOff?: boolean;
  /** Turns the script's answer into a reply. */
  scripted(answer: Answer): Reply;
  /** Calls the app's model. `signal` also aborts with the run. */
  real(signal: AbortSignal): Reply;
}

/** Gets a reply from the script or from the app's model, and records a failure. `record` gets any other reply. */
export async function callModel<Result>(
  attempt: ModelAttempt<Result | PromiseLike<Result>>,
  record: (result: Result) => void,
): Promise<Result> {
  let result: Result;
  attempt.step.begin();
  try {
    result = await (isScripted(attempt) ? scripted(attempt) : callReal(attempt, scopeOf(attempt)));
  } catch (error) {
    attempt.step.fail(error);
    throw error;
  }
  record(result);
  return result;
}

/** The same for a model that streams. `record` gets each chunk ahead of the framework. */
export async function* streamModel<Chunk>(
  attempt: ModelAttempt<AsyncIterable<Chunk>>,
  record: (chunk: Chunk) => void,
): AsyncGenerator<Chunk> {
  attempt.step.begin();
  try {
    const scope = scopeOf(attempt);
    for await (const chunk of isScripted(attempt)
      ? await scripted(attempt)
      : iterateIn(scope, callReal(attempt, scope))) {
      record(chunk);
      yield chunk;
    }
  } catch (error) {
    attempt.step.fail(error);
    throw error;
  }
}

function isScripted({ step }: ModelAttempt<unknown>): boolean {
  return step.branch.session.answersInProcess;
}

async function scripted<Reply>(attempt: ModelAttempt<Reply>): Promise<Reply> {
  const answer = await scriptedAnswer(attempt.step, attempt.available);
  if (answer.error && !(attempt.canBreakOff && answer.parts.length > 0)) throw answer.error;
  return attempt.scripted(answer);
}

/** Inside a model, the scope tells an HTTP request which step it belongs to. */
function scopeOf({ step, available }: ModelAttempt<unknown>): Scope {
  return { session: step.branch.session, modelCall: { step, available: () => available } };
}

function callReal<Reply>(attempt: ModelAttempt<Reply>, scope: Scope): Reply {
  const { session } = scope;
  // Without a script, nothing stands between a provider and its own tools.
  const hosted = session.replies ? undefined : attempt.available.hosted?.find((tool) => session.stubs.get(tool));
  if (hosted !== undefined)
    session.refuse(
      `The stub tools.${printName(hosted)} cannot replace a tool that runs at the provider. Add a script, or remove the stub.`,
    );
  return scopes.run(scope, attempt.real, session.signals.with(attempt.signal));
}
