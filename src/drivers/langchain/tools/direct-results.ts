import type { CallRecorder } from '../../../session/call-recorder.ts';
import { scopes } from '../../../session/scope.ts';
import { perSession } from '../../../session/session.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import type { ChatMessage } from '../types.ts';

/** The calls of `returnDirect` tools by name and id, each with its position in its turn. */
const positionsIn = perSession('langchain-direct-results', () => new Map<string, number>());

export function noteDirectResult(call: CallRecorder, step: StepRecorder): void {
  positionsIn(call.scope.session).set(`${call.span.name} ${call.id}`, step.span.requests.indexOf(call.span));
}

/** The result of a `returnDirect` tool among these messages. Of several, it is the one that the model asked for last. */
export function directResultIn(messages: ChatMessage[]): ChatMessage | undefined {
  const session = scopes.getStore()?.session;
  const positions = session && positionsIn(session);
  if (!positions?.size) return undefined;
  const positionOf = ({ name, tool_call_id: id }: ChatMessage): number => positions.get(`${name} ${id}`) ?? -1;
  return messages
    .filter((message) => positionOf(message) >= 0)
    .sort((a, b) => positionOf(a) - positionOf(b))
    .at(-1);
}
