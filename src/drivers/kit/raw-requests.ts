import type { Caller, ParsedRequest } from '../../http/caller.ts';
import { availableIn, stepCaller, untracedCaller } from '../../http/caller.ts';
import { argumentsIn, type ReadReply, type ToolResult, type WireCall } from '../../http/formats/format.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { branchFor } from '../../session/parent.ts';
import type { Scope } from '../../session/scope.ts';
import { perSession, type Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { lastUserText } from '../../trace/prompts.ts';
import { stepOrRetry } from './retries.ts';
import { callWithoutStep } from './tool-call.ts';

/** How the AI SDK describes the tool that it forces for structured output. No code runs that tool. */
const OUTPUT_TOOL = '"Respond with a JSON object."';

/** A call whose result has not been seen. A forced one is recorded only if a result shows that it was a real call. */
interface AwaitedCall extends WireCall {
  record(): CallRecorder;
}

const callsIn = perSession('raw-calls', () => ({ awaited: [] as AwaitedCall[], answered: new Set<string>() }));

/** Records a request that no framework's model made as the one step of an unnamed agent. */
export function traceRawRequest(scope: Scope, request: ParsedRequest | undefined): Caller {
  if (!request) return untracedCaller(scope, request);
  const { session, parent } = scope;
  const { messages, tools, results } = request.content;
  const strangers = results.filter((result) => !settle(session, result));
  const step = stepOrRetry(session, parent, messages, () => {
    const [branch, name] = branchFor(scope, undefined);
    branch.input = lastUserText(messages);
    session.recorder.declare(name, tools);
    const activation = branch.enter(name);
    // The call was made before this run, and its tool has failed since.
    for (const { id, name: tool, error } of strangers)
      if (error !== undefined) failUnseen(callWithoutStep(session, activation, id, tool || id, undefined), error);
    return branch.step(name, undefined, messages);
  });
  if (!isGenerateObject(request)) step.markRaw();
  step.begin();
  return { ...stepCaller(step, availableIn(request)), onReply: (reply) => record(step, request, reply) };
}

/** The AI SDK's listeners see its other calls. This one has no loop and no name, so no agent can be hidden in it. */
function isGenerateObject({ userAgent, content }: ParsedRequest): boolean {
  const version = Number(/^ai\/(\d+)/.exec(userAgent ?? '')?.[1]);
  return version >= 6 && content.tools.every((name) => name === content.forcedTool);
}

function record(step: StepRecorder, request: ParsedRequest, reply: ReadReply): void {
  const { branch } = step;
  const { text, calls, tokens, failure, isUnread } = reply;
  const { awaited } = callsIn(branch.session);
  const forced = calls.find(({ name, isHosted }) => name === request.content.forcedTool && !isHosted);
  for (const result of reply.results ?? []) settle(branch.session, result);
  if (!failure) step.respond({ text, tokens });
  for (const call of calls.filter((other) => other !== forced)) {
    const recorded = step.call(call.id, call.name, inputOf(call));
    if (call.result) endHosted(recorded, call.result);
    else {
      recorded.finishUnseen();
      awaited.push({ ...call, record: () => recorded });
    }
  }
  if (isUnread) step.notePossibleCalls(availableIn(request).tools);
  if (forced && !(forced.name === 'json' && JSON.stringify(request.body.tools ?? []).includes(OUTPUT_TOOL))) {
    step.notePossibleCalls([forced.name]);
    awaited.push({ ...forced, record: () => recordForced(step, forced) });
  }
  if (failure) step.fail(failure, tokens);
  else if (forced) branch.answer(argumentsIn(forced.json));
  else if (isUnread || calls.some(({ isHosted }) => !isHosted)) branch.end('answered');
  else branch.answer(text);
}

/** Pairs a result with its call. Returns false if no reply in this run made that call. */
function settle(session: Session, result: ToolResult): boolean {
  const { awaited, answered } = callsIn(session);
  const index = awaited.findIndex(({ id, name }) => (id && result.id ? id === result.id : name === result.name));
  const [call] = index < 0 ? [] : awaited.splice(index, 1);
  const key = result.id || result.name;
  // A retry, or a second request with the same history, carries the result again.
  const isKnown = call !== undefined || answered.has(key);
  answered.add(key);
  const recorded = call?.record();
  if (recorded && result.error !== undefined) failUnseen(recorded, result.error);
  return isKnown;
}

function recordForced(step: StepRecorder, call: WireCall): CallRecorder {
  const { branch, activation } = step;
  const recorded = step.call(call.id, call.name, inputOf(call));
  recorded.finishUnseen();
  step.notePossibleCalls([]);
  // Its input was no answer after all.
  if (step.isLatest && branch.activation === activation && activation.status === 'answered') branch.end('answered');
  return recorded;
}

function inputOf({ json, isCustom }: WireCall): unknown {
  return isCustom ? json : argumentsIn(json || '{}');
}

function endHosted(call: CallRecorder, { output, error }: NonNullable<WireCall['result']>): void {
  call.start();
  if (error === undefined) call.finish(output);
  else call.fail(error);
}

/** An app also marks a call that it declined as an error, so it stays unknown whether the tool ran. */
function failUnseen(call: CallRecorder, error: string): void {
  call.finishUnseen();
  call.fail(error);
}
