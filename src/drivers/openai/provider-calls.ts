import { errorText } from '../../http/formats/format.ts';
import { callsInItems } from '../../http/formats/responses-reply.ts';
import { DENIED } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { perSession } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { HostedCalls, refuseHostedStub } from '../kit/hosted-calls.ts';
import { callWithoutStep } from '../kit/tool-call.ts';
import { idOf, inputOf, kindOf, wireItemOf } from './items.ts';
import type { Approval, Item, Tool } from './types.ts';

/** The test's answers, by call id. The framework tells nobody why a call did not start. */
export const decisionsIn = perSession('openai-decisions', () => new Map<string, boolean | { deny: string }>());

/** The ids of the provider's requests for approval whose outcome is in the trace. */
const settledIn = perSession('openai-settled-approvals', () => new Set<string>());

/** Rejects a call that the framework did not start. If the test approved it, a guardrail has stopped it since. */
export function rejectAsDenied(call: CallRecorder): void {
  const decision = decisionsIn(call.scope.session).get(call.id);
  if (decision === true) call.noteApproval('granted');
  call.reject('denied', typeof decision === 'object' ? decision.deny : DENIED);
}

/**
 * Records the results of tool searches, and the answers to the provider's requests for approval, that a step's input
 * carries. `waiting` are the requests that a saved state holds. Returns the requests that the input approves.
 */
export function readProviderInput({ branch, activation }: StepRecorder, input: Item[], waiting: Approval[]): Item[] {
  const { session } = branch;
  const hosted = HostedCalls.in(session);
  const approved: Item[] = [];
  // An answer that the model has replied to since is history.
  const replied = input.findLastIndex((item) => item.role === 'assistant' || kindOf(item) === 'mcp_call');
  for (const [index, item] of input.entries()) {
    if (item.type === 'tool_search_output' && index > replied)
      for (const result of callsInItems([wireItemOf(item)]).results) hosted.finish(result);
    const { approval_request_id: id, approve } = item.providerData ?? {};
    if (kindOf(item) !== 'mcp_approval_response' || !id) continue;
    const open = hosted.find({ id });
    const items = [...waiting.map(({ rawItem }): Item => rawItem), ...input];
    const request = items.find((other) => kindOf(other) === 'mcp_approval_request' && idOf(other) === id);
    if (!request || (!open && (index < replied || settledIn(session).has(id)))) continue;
    const name = nameAtProvider(request, []);
    if (approve) {
      if (!session.answersInProcess) refuseHostedStub(session, [name]);
      approved.push(request);
    } else {
      settledIn(session).add(id);
      rejectAsDenied(open ?? callWithoutStep(session, activation, id, name, inputOf(request)).requestApproval());
    }
  }
  return approved;
}

/** Records an item of a reply that is no call to a tool of the app's. */
export function readProviderOutput(step: StepRecorder, item: Item, tools: Tool[]): void {
  const { session } = step.branch;
  const { agent } = step.activation;
  const hosted = HostedCalls.in(session);
  const kind = kindOf(item);
  const { error, tools: listed = [], approval_request_id: requestId } = item.providerData ?? {};
  if (kind === 'mcp_list_tools') {
    if (error) step.noteError(errorText(error));
    const names = listed.map(({ name }: Tool) => name);
    session.recorder.declare(agent, names);
  }
  const { calls, results } = callsInItems([wireItemOf(item)]);
  for (const result of results) hosted.finish(result);
  for (const reported of calls) {
    const name = nameAtProvider(item, tools);
    session.recorder.declare(agent, [name]);
    if (requestId) settledIn(session).add(requestId);
    // These are the app's to run, and the framework ignores them.
    const isIgnored = kind === 'custom_tool_call' || kind === 'local_shell_call';
    const isRequest = kind === 'mcp_approval_request';
    // Nothing tells what an item of an unknown kind has done, so questions about it throw.
    const isUnseen = item.type === 'unknown' && reported.result?.error === undefined;
    const result = isUnseen ? undefined : reported.result;
    const call = hosted.record(step, { ...reported, name, isHosted: !isIgnored && !isRequest, result });
    if (isRequest) call.requestApproval();
    else if (requestId) call.noteApproval('granted');
    if (isIgnored) call.reject('not available', `Tool ${name} not found`);
    else if (isUnseen) call.finishUnseen();
  }
}

/** The API names a call after its kind, such as `web_search_call`, whatever the app calls the tool. */
function nameAtProvider(item: Item, tools: Tool[]): string {
  const kind = kindOf(item);
  const given = item.providerData?.name;
  if (given && (kind.startsWith('mcp_') || item.type === 'unknown')) return given;
  if (item.name && tools.some(({ name }) => name === item.name)) return item.name;
  const stem = kind.replace(/_call$/, '');
  const tool = tools.find(
    ({ type, name, providerData }) =>
      type !== 'function' && [type, name, providerData?.type].some((other) => other?.startsWith(stem)),
  );
  return tool?.name ?? item.name ?? stem;
}
