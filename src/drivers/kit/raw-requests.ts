import type { Caller, ParsedRequest } from '../../http/caller.ts';
import { failureIn, stepCaller, untracedCaller } from '../../http/caller.ts';
import { argumentsIn } from '../../http/formats/format.ts';
import { toolsOnly } from '../../script/resolve-call.ts';
import { branchFor } from '../../session/parent.ts';
import type { WireResponse } from '../../session/replayer.ts';
import type { Scope } from '../../session/scope.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { lastUserText } from '../../trace/prompts.ts';
import { isObject, jsonIn } from '../../trace/values.ts';
import { stepOrRetry } from './retries.ts';

/** Records a request that no framework's model made as the one step of an unnamed agent. */
export function traceRawRequest(scope: Scope, request: ParsedRequest | undefined): Caller {
  if (!request) return untracedCaller(scope, request);
  const { session, parent } = scope;
  const { messages, tools } = request.content;
  const step = stepOrRetry(session, parent, messages, () => {
    const [branch, name] = branchFor(scope, undefined);
    branch.input = lastUserText(messages);
    session.recorder.declare(name, tools);
    return branch.step(name, undefined, messages);
  });
  step.markRaw();
  step.begin();
  return { ...stepCaller(step, toolsOnly(tools)), onResponse: (response) => record(step, request, response) };
}

function record(step: StepRecorder, { format, content }: ParsedRequest, response: WireResponse): void {
  const failure = failureIn(response);
  if (failure) {
    step.fail(failure);
    return;
  }
  const payloads = response.events?.map(({ data }) => data) ?? [response.body ?? jsonIn(response.text ?? '')].flat();
  const { text, calls, tokens } = format.readReply(payloads.filter(isObject));
  const output = calls.find(({ name }) => name === content.forcedTool);
  step.respond({ text, tokens });
  for (const { id, name, json } of calls.filter((call) => call !== output))
    step.call(id, name, argumentsIn(json || '{}')).finishUnseen();
  if (output || calls.length === 0) step.branch.answer(output ? argumentsIn(output.json) : text);
  else step.branch.end('answered');
}
