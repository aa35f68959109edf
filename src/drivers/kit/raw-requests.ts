import type { Caller, ParsedRequest } from '../../http/caller.ts';
import { availableIn, stepCaller, untracedCaller } from '../../http/caller.ts';
import { argumentsIn, type ReadReply, type ToolResult, type WireCall } from '../../http/formats/format.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { branchFor } from '../../session/parent.ts';
import type { Scope } from '../../session/scope.ts';
import { perSession, type Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { shared } from '../../support/shared.ts';
import { lastUserText } from '../../trace/prompts.ts';
import type { Activation } from '../../trace/types.ts';
import { at } from '../../trace/values.ts';
import type { AwaitedCall } from './conversations.ts';
import { Conversations } from './conversations.ts';
import { stepOrRetry } from './retries.ts';
import { callWithoutStep } from './tool-call.ts';
import { wrappedOutput } from './wrapped-output.ts';

/** How the AI SDK describes the tool that it forces for structured output. No code runs that tool. */
const OUTPUT_TOOL = '"Respond with a JSON object."';

/** The frame within the model of a `generateObject` or `streamObject` call. */
export const OBJECT_CALL: object = shared('object-call-frame', () => ({}));

const callsIn = perSession('raw-calls', () => ({ awaited: [] as AwaitedCall[], answered: new Set<string>() }));

/** Records a request that no framework's model made: as a step of its conversation, or else as the one step of an unnamed agent. */
export function traceRawRequest(scope: Scope, request: ParsedRequest | undefined): Caller {
  if (!request) return untracedCaller(scope, request);
  const { session, parent } = scope;
  const { messages, tools, results } = request.content;
  const conversations = session.options.agents && Conversations.in(session);
  const strangers = conversations ? results : results.filter((result) => !settle(session, result));
  // These calls were made before this run, and their tools have failed since.
  const recordStrangers = (activation: Activation): void => {
    for (const { id, name: tool, error } of strangers)
      if (error !== undefined) failUnseen(callWithoutStep(session, activation, id, tool || id, undefined), error);
  };
  const step = stepOrRetry(session, parent, messages, () => {
    if (conversations) return conversations.step(scope, request, recordStrangers);
    const [branch, name] = branchFor(scope, undefined);
    branch.input = lastUserText(messages);
    session.recorder.declare(name, tools);
    recordStrangers(branch.enter(name));
    return branch.step(name, undefined, messages);
  });
  const isForObject = isObjectCall(scope, request);
  if (!isForObject) step.markRaw();
  const available = availableIn(request);
  step.noteSettings(request.model, available.tools, request.content.toolChoice);
  step.noteHosted(available.hosted);
  step.begin();
  if (isForObject) available.wrapOutput = (json) => wrappedOutput(json, outputKindIn(request));
  const onReply = (reply: ReadReply): void => {
    for (const result of reply.results ?? []) settle(session, result);
    const awaited = record(step, request, reply);
    if (!conversations) callsIn(session).awaited.push(...awaited);
    else if (!reply.failure)
      conversations.replied(
        step,
        reply,
        awaited.filter(({ name }) => mayRun(request, name)),
      );
  };
  return { ...stepCaller(step, available), onReply };
}

/** A result for a tool that was not on offer is most likely an error message, but the app may have run that tool. */
function mayRun(request: ParsedRequest, tool: string): boolean {
  return request.content.hasStoredTools === true || availableIn(request).tools.includes(tool);
}

/** The AI SDK's listeners see its other calls. These have no loop and no name, so no agent can be hidden in one. */
function isObjectCall({ frame }: Scope, { userAgent, content, body }: ParsedRequest): boolean {
  // A model that is given by its id has no gate to set the frame.
  const isSdks = Number(/^ai\/(\d+)/.exec(userAgent ?? '')?.[1]) >= 6 || at(body, 'responseFormat.type') === 'json';
  return (frame === OBJECT_CALL || isSdks) && content.tools.every((name) => name === content.forcedTool);
}

/** The wrapper that the AI SDK asks for shows in its schema, wherever the format puts that. */
function outputKindIn({ body }: ParsedRequest): string | undefined {
  const [, key] = /"required":\["(elements|result)"\]/.exec(JSON.stringify(body)) ?? [];
  return key && (key === 'elements' ? 'array' : 'choice');
}

/** Gives the calls whose results are yet to come. */
function record(step: StepRecorder, request: ParsedRequest, reply: ReadReply): AwaitedCall[] {
  const { branch } = step;
  const { text, calls, tokens, failure, isUnread } = reply;
  const awaited: AwaitedCall[] = [];
  const forced = calls.find(({ name, isHosted }) => name === request.content.forcedTool && !isHosted);

  if (!failure) step.respond({ text, tokens });
  for (const call of calls.filter((other) => other !== forced)) {
    const recorded = step.call(call.id, call.name, inputOf(call));
    if (call.result) endHosted(recorded, call.result);
    else {
      recorded.finishUnseen();
      awaited.push({ ...call, record: () => recorded });
    }
  }
  if (forced) step.noteOutput(argumentsIn(forced.json));
  if (isUnread) step.notePossibleCalls(availableIn(request).tools);
  if (forced && !(forced.name === 'json' && JSON.stringify(request.body.tools ?? []).includes(OUTPUT_TOOL))) {
    step.notePossibleCalls([forced.name]);
    awaited.push({ ...forced, record: () => recordForced(step, forced) });
  }
  if (failure) step.fail(failure, tokens);
  else if (forced) branch.answer(argumentsIn(forced.json));
  else if (isUnread || calls.some(({ isHosted }) => !isHosted)) branch.end('answered');
  else if (!step.span.raw) branch.answerJson(text);
  else branch.answer(text);
  return awaited;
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
  recorded.startWith(step.span);
  step.notePossibleCalls([]);
  step.noteOutput(undefined);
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
