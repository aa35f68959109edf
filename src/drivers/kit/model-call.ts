import { refuseForbiddenHosted } from '../../http/stub-guard.ts';
import type { AvailableCalls } from '../../script/types.ts';
import { openModelCall } from '../../session/open-model-calls.ts';
import { iterateIn, type Scope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { Tokens } from '../../trace/types.ts';
import { refuseHostedStub } from './hosted-calls.ts';
import { type Answer, scriptedAnswer } from './scripted-answer.ts';

/** The step that a model is to answer, and what its agent can call there. */
export interface StepRequest {
  step: StepRecorder;
  available: AvailableCalls;
  /** The app's model is called under a script too, which then answers its HTTP request. */
  isOverHttp?: boolean;
}

/** One attempt at a step, in a framework's own terms. `Reply` is what that framework's models give. */
export interface ModelAdapter<Reply, Item> {
  /**
   * With this, a scripted turn that has both text and an error goes to `scripted`, to stream the text first. Otherwise
   * it is thrown.
   */
  canBreakOff?: boolean;
  /** Turns the script's answer into a reply. */
  scripted(answer: Answer): Reply;
  /** Calls the app's model. `withRun` makes the framework's signal abort with the run too. */
  real(withRun: (signal: AbortSignal | undefined) => AbortSignal): Reply;
  /** Gets the reply, or each chunk of it, ahead of the framework. */
  record(item: Item): void;
  /** What an attempt that failed has cost, where that is known. */
  failedTokens?(): Tokens | undefined;
}

/** Gets a reply from the script or from the app's model. A failure is recorded on the step. */
export async function callModel<Result>(
  request: StepRequest,
  adapter: ModelAdapter<Result | PromiseLike<Result>, Result>,
): Promise<Result> {
  let result: Result;
  request.step.begin();
  try {
    result = await replyTo(request, adapter, (reply) => reply);
  } catch (error) {
    request.step.fail(error, adapter.failedTokens?.());
    throw error;
  }
  adapter.record(result);
  return result;
}

/** The same for a model that streams. */
export async function* streamModel<Chunk>(
  request: StepRequest,
  adapter: ModelAdapter<AsyncIterable<Chunk>, Chunk>,
): AsyncGenerator<Chunk> {
  request.step.begin();
  try {
    for await (const chunk of await replyTo(request, adapter, (chunks, scope) => iterateIn(scope, chunks))) {
      adapter.record(chunk);
      yield chunk;
    }
  } catch (error) {
    request.step.fail(error, adapter.failedTokens?.());
    throw error;
  }
}

/** Stops the run before a real request offers a provider's tool that has a stub, or that `realTools` does not allow. */
export function checkHostedTools(session: Session, { hosted = [] }: AvailableCalls): void {
  if (session.replies) return;
  // A cassette may hold the reply, and then nothing runs.
  if (!session.replayer) refuseForbiddenHosted(session, hosted);
  refuseHostedStub(session, hosted);
}

function replyTo<Reply>(
  { step, available, isOverHttp }: StepRequest,
  adapter: ModelAdapter<Reply, never>,
  keepInScope: (reply: Reply, scope: Scope) => Reply,
): Reply | Promise<Awaited<Reply>> {
  const { session } = step.branch;
  step.noteAvailable(available);
  if (session.answersInProcess && !isOverHttp) {
    return scriptedAnswer(step, available).then((answer) => {
      if (answer.error && !(adapter.canBreakOff && answer.parts.length > 0)) throw answer.error;
      return adapter.scripted(answer) as Awaited<Reply>;
    });
  }
  checkHostedTools(session, available);
  // Inside a model, the scope tells an HTTP request which step it belongs to.
  const scope: Scope = { session, modelCall: { step, available: () => available } };
  openModelCall(scope);
  return keepInScope(
    scopes.run(scope, adapter.real, (signal) => session.signals.with(signal)),
    scope,
  );
}
