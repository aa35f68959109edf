import { OPEN } from '../../session/clock.ts';
import type { Session } from '../../session/session.ts';
import { perSession } from '../../session/session.ts';
import { isObject } from '../../trace/values.ts';
import type { Outcome } from '../kit/driver.ts';
import { MessageList } from '../kit/message-list.ts';
import type { Conversation } from '../kit/prompt.ts';
import { chatMessages } from '../kit/prompt.ts';
import { answersFrom, answersToEarlier } from './approvals.ts';
import { AI } from './private-api.ts';
import { isSdkResult, readSdkResult } from './results.ts';
import type { ModelMessage } from './types.ts';

/** The messages that the team's own calls have added to the conversation. */
export const repliesIn = perSession('ai-sdk-replies', (): ModelMessage[] => []);

const promptIn = perSession('ai-sdk-prompt', () => ({ hasSystemMessage: false }));

/** ai 7 refuses a system message unless the call allows it. The test's own prompt is trusted. */
export function allowsSystemMessages(session: Session): boolean {
  return promptIn(session).hasSystemMessage;
}

/** Sends the conversation to the agent, and again with the answers for as long as the agent asks for approval. */
export async function sendTurn(
  prompt: Conversation | null,
  session: Session,
  framework: string,
  send: (messages: ModelMessage[]) => Promise<Outcome>,
): Promise<Outcome> {
  const history = session.options.history as MessageList<ModelMessage> | undefined;
  const earlier = history?.items ?? [];
  const added =
    prompt === null
      ? [{ role: 'tool', content: await answersToEarlier(session, earlier) }]
      : chatMessages(prompt, framework);
  const messages = [...earlier, ...(added as ModelMessage[])];
  promptIn(session).hasSystemMessage = messages.some(({ role }) => role === 'system');
  const replies = repliesIn(session);
  for (;;) {
    const outcome = await send([...messages]);
    messages.push(...replies.splice(0).map(asSent));
    const answers = session.options.approve ? await answersFrom(session) : [];
    if (answers.length === 0) return { ...outcome, history: new MessageList(messages, history) };
    messages.push({ role: 'tool', content: answers });
  }
}

/** The SDK keeps a Date in a tool's result, and then refuses that message as input. A provider was sent its JSON. */
function asSent(message: ModelMessage): ModelMessage {
  if (message.role !== 'tool' || !Array.isArray(message.content)) return message;
  const content = message.content.map((part) => {
    const { output } = part;
    const isJson = isObject(output) && output.type === 'json';
    return isJson ? { ...part, output: { ...output, value: jsonCopy(output.value) } } : part;
  });
  return { ...message, content };
}

/** A value with a BigInt or a cycle has no JSON, and only a fake model could have taken it. */
function jsonCopy(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value));
  } catch {
    return value;
  }
}

/** The outcome of the team's own call, which the listeners must have followed to its end. */
export async function readAgentResult(result: unknown, session: Session): Promise<Outcome> {
  if (!isSdkResult(result)) return AI.mismatch('Its result lacks `steps`, `text`, `toolResults` or `totalUsage`.');
  const outcome = await readSdkResult(result, session);
  if (session.recorder.branches.some(({ end }) => end !== OPEN)) return outcome;
  return AI.mismatch('It returned a result without reporting that the call had ended.');
}
