import { DENIED } from '../../../session/approval.ts';
import type { BranchRecorder } from '../../../session/branch-recorder.ts';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import { afterLastReply } from '../../../session/new-results.ts';
import { type CallResult, PendingCalls } from '../../../session/pending-calls.ts';
import { perSession, type Session } from '../../../session/session.ts';
import { promptText } from '../../../trace/message-text.ts';
import { at } from '../../../trace/values.ts';
import { keyOfCall } from '../tool-call.ts';
import { keyOfPart, partsOf } from './messages.ts';
import type { ModelMessage } from './types.ts';

/** A run's calls of tools without `execute`. The app runs each itself, and sends the result in a later call of the agent. */
export const clientCallsIn = perSession(
  'sdk-client-calls',
  () => new PendingCalls<{ call: CallRecorder; branch: BranchRecorder }>(({ call }) => keyOfCall(call)),
);

/** `prompt` is the one that the model answered with this call. */
export function leaveToClient(call: CallRecorder, branch: BranchRecorder, prompt: ModelMessage[]): void {
  clientCallsIn(branch.session).add({ call, branch }, resultsOf(prompt));
}

/** Ends the client calls whose results these messages bring, and gives the branch that waited for them. */
export function finishClientCalls(session: Session, messages: ModelMessage[]): BranchRecorder | undefined {
  const open = clientCallsIn(session);
  if (open.size === 0) return undefined;
  const answered = open.takeAnswered(resultsOf(messages), ({ call }) => call.span.status === 'pending');
  for (const [{ call }, { output, error, isDenied }] of answered) {
    if (isDenied) call.reject('denied', output || DENIED);
    else call.finishFromResult(output, error);
  }
  return answered.at(-1)?.[0].branch;
}

/** The results that a model has not yet replied to. */
export function newResultsIn(messages: ModelMessage[]): CallResult[] {
  return resultsOf(afterLastReply(messages, ({ role }) => role === 'assistant')).filter(({ isDenied }) => !isDenied);
}

function resultsOf(messages: ModelMessage[]): (CallResult & { error?: string; isDenied: boolean })[] {
  return messages.flatMap(partsOf).flatMap((part) => {
    if (part.type !== 'tool-result') return [];
    const output = promptText([part]);
    const type = String(at(part, 'output.type'));
    const error = type.startsWith('error') ? output : undefined;
    return { ...keyOfPart(part), output, error, isDenied: type === 'execution-denied' };
  });
}
