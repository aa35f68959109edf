import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { Session } from '../../session/session.ts';
import { perSession } from '../../session/session.ts';
import { promptText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { partsOf } from '../kit/sdk/messages.ts';
import { finishCall } from '../kit/tool-call.ts';
import type { ModelMessage, Part } from './types.ts';

/** The calls that a provider has yet to finish, by id. It may do so in a later step, or after an approval. */
export const openAtProvider = perSession('ai-sdk-provider-calls', () => new Map<string | undefined, CallRecorder>());

/** The calls of tools without `execute`, by id. */
export const openInApp = perSession(
  'ai-sdk-app-calls',
  () => new Map<string | undefined, { call: CallRecorder; branch: BranchRecorder }>(),
);

/** After an approval a provider reports the same call again, perhaps under a new id. The call then goes by that id. */
export function isReportedAgain(part: Part, content: Part[], open: Map<string | undefined, CallRecorder>): boolean {
  if (!part.providerExecuted || content.some(({ toolCall }) => toolCall?.toolCallId === part.toolCallId)) return false;
  for (const [id, call] of open) {
    const { name, input, status } = call.span;
    const isSame = id === part.toolCallId || (name === part.toolName && asText(input) === asText(part.input));
    if (!isSame || status !== 'pending') continue;
    open.delete(id);
    open.set(part.toolCallId, call);
    call.start();
    return true;
  }
  return false;
}

/** Ends a call whose body we did not run, with the result that its step holds. */
export function finishWith(call: CallRecorder, { type, output, error }: Part): void {
  if (call.span.status === 'pending') call.start();
  const failure = type === 'tool-error' ? (error ?? 'The tool failed') : failureIn(output);
  if (failure) call.fail(errorFrom(failure));
  else finishCall(call, output);
}

/** OpenAI's hosted MCP tools and Gemini's code execution report a failure within an ordinary result. */
function failureIn(output: unknown): unknown {
  if (!isObject(output)) return undefined;
  if (output.type === 'call') return output.error;
  return /^OUTCOME_(FAILED|DEADLINE_EXCEEDED)$/.test(String(output.outcome)) && (output.output || output.outcome);
}

/** A provider's error is JSON. */
function errorFrom(error: unknown): unknown {
  return isObject(error) && !('message' in error) ? asText(error) : error;
}

/**
 * An app that runs a call itself gives the result to its next call of the SDK. Nobody saw whether a body ran. Returns the
 * branch that waited for it.
 */
export function finishInApp(session: Session, messages: ModelMessage[]): BranchRecorder | undefined {
  const open = openInApp(session);
  let branch: BranchRecorder | undefined;
  for (const part of open.size > 0 ? messages.flatMap(partsOf) : []) {
    const waiting = part.type === 'tool-result' ? open.get(part.toolCallId) : undefined;
    if (waiting?.call.span.status !== 'pending') continue;
    open.delete(part.toolCallId);
    waiting.call.finishUnseen(
      promptText([part]),
      isObject(part.output) && String(part.output.type).startsWith('error'),
    );
    branch = waiting.branch;
  }
  return branch;
}
