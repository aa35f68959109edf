import type { ModelRequest, WireResponse } from '../session/replayer.ts';
import type { Scope } from '../session/scope.ts';
import type { StepRecorder } from '../session/step-recorder.ts';
import { isUsageError, UsageError } from '../support/usage-error.ts';
import { printName } from '../trace/print.ts';
import { skipBackoff } from './backoff.ts';
import { JSON_TYPE, tap, toResponse, unansweredBy } from './body.ts';
import { type Caller, callerOf, failureIn } from './caller.ts';
import { anthropic } from './formats/anthropic.ts';
import { chat, openAiError } from './formats/chat.ts';
import { gemini } from './formats/gemini.ts';
import { responses } from './formats/responses.ts';
import { UPLOAD } from './request.ts';
import { scriptedResponse } from './scripted.ts';

const FORMATS = [chat, responses, anthropic, gemini];

/** Answers one model request of a run: from its script, from its cassette, or by sending it on. */
export async function serve(scope: Scope, request: ModelRequest): Promise<Response> {
  const { session } = scope;
  const { url, body } = request;
  const format = FORMATS.find((other) => other.matches(url.pathname));
  const known = format && { format, content: format.readRequest(body, url.pathname) };
  try {
    request.signal?.throwIfAborted();
    session.checkpoint();
    if (body === UPLOAD && !session.replies && !session.replayer) return await request.send();
    const caller = callerOf(scope, known);
    if (body === UPLOAD)
      throw new UsageError(
        `${printName(caller.agent)} uploads to ${url.pathname}, which neither a script nor a cassette can answer. It was not sent. Stub the tool that does so.`,
      );
    const noteAttempt = attemptAt(caller.step);
    let own: WireResponse | undefined;
    if (!session.replies) own = session.replayer?.replay(request, caller);
    else if (known)
      own = scriptedResponse(await caller.play(), caller.available, known.content, known.format, body.model, session);
    else throw unanswerable(caller, url);
    if (!own) return await sendOn(scope, request, caller, noteAttempt);
    noteAttempt(own);
    if (scope.modelCall && failureIn(own)) skipBackoff(scope.modelCall);
    caller.onResponse?.(own);
    return toResponse(own);
  } catch (error) {
    if (!isUsageError(error)) throw error;
    session.stop(error);
    // A client would retry an error that is thrown.
    return toResponse({
      status: 400,
      contentType: JSON_TYPE,
      body: (format?.error ?? openAiError)(400, error.message),
    });
  }
}

async function sendOn(
  { session }: Scope,
  request: ModelRequest,
  caller: Caller,
  noteAttempt: (response: { status: number }) => void,
): Promise<Response> {
  const live = await request.send().catch((error: unknown) => {
    const unanswered = unansweredBy(error);
    noteAttempt(unanswered);
    caller.onResponse?.(unanswered);
    session.replayer?.record(request, caller, new Headers(), () => unanswered);
    throw error;
  });
  noteAttempt(live);
  if (!session.replayer && !caller.onResponse) return live;

  let isReported = false;
  const report = (): void => {
    if (!isReported) caller.onResponse?.(seen());
    isReported = true;
  };
  const { response, seen } = tap(live, report);
  // A client need not read an error's body, nor a stream's end.
  if (!live.ok) report();
  else session.beforeSeal.push(report);
  session.replayer?.record(request, caller, live.headers, seen);
  return response;
}

/** For each step, why its last request failed, and how many errors the step had then. */
const failures = new WeakMap<StepRecorder, { why: string; errors: number }>();

/** A client that retries inside the model hides the failure from its driver. The next request shows that it did. */
function attemptAt(step: StepRecorder | undefined): (response: Pick<WireResponse, 'status' | 'dropped'>) => void {
  const last = step && failures.get(step);
  if (last && last.errors === step.span.errors.length) step.noteError(last.why);
  return (response) => {
    const why = failureIn(response);
    if (step && why) failures.set(step, { why, errors: step.span.errors.length });
    else if (step) failures.delete(step);
  };
}

function unanswerable({ agent }: Caller, { pathname }: URL): UsageError {
  return new UsageError(
    `${printName(agent)} made a model request to ${pathname}, which a script cannot answer. It was not sent. ` +
      'Stub the tool that makes it, or use a cassette.',
  );
}
