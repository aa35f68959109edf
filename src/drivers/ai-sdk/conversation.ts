import { OPEN } from '../../session/clock.ts';
import { perSession, type Session } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { approveAll } from '../kit/approvals.ts';
import type { Outcome } from '../kit/driver.ts';
import { MessageList } from '../kit/message-list.ts';
import { type Conversation, chatMessages } from '../kit/prompt.ts';
import { answerTo, openIn } from './approvals.ts';
import { AI } from './private-api.ts';
import { isSdkResult, readSdkResult } from './results.ts';
import type { ModelMessage, Part } from './types.ts';

export const turnIn = perSession('ai-sdk-turn', () => ({
  /** The messages that the team's top-level calls have added to the conversation. */
  replies: [] as ModelMessage[],
  /** ai 7 refuses a system message unless the call allows it. One in the test's prompt is trusted. */
  hasSystemMessage: false,
}));

/** Sends the conversation to the agent, and again with the answers for as long as the agent asks for approval. */
export async function sendTurn(
  prompt: Conversation | null,
  session: Session,
  framework: string,
  send: (messages: ModelMessage[]) => Promise<Outcome>,
): Promise<Outcome> {
  const history = session.options.history as MessageList<ModelMessage> | undefined;
  const earlier = history?.items ?? [];
  const messages = [...earlier, ...(prompt === null ? [] : (chatMessages(prompt, framework) as ModelMessage[]))];
  turnIn(session).hasSystemMessage = messages.some(({ role }) => role === 'system');
  const sendAll = async (): Promise<{ outcome: Outcome; replies: ModelMessage[] }> => {
    const outcome = await send([...messages]);
    const replies = turnIn(session).replies.splice(0).map(asSent);
    messages.push(...replies);
    return { outcome, replies };
  };
  const first = prompt === null ? { outcome: { text: '' }, replies: resumable(earlier) } : await sendAll();
  const { outcome } = await approveAll(session, first, {
    requestsIn({ replies }) {
      const { requests, clientCall } = openIn(replies);
      return requests.length > 0 && !clientCall ? requests : undefined;
    },
    answer: (request) => answerTo(session, request, messages),
    resume(content: Part[]) {
      messages.push({ role: 'tool', content });
      return sendAll();
    },
  });
  return { ...outcome, history: new MessageList(messages, history) };
}

/** The messages of an interrupted run. Throws unless `approve` can answer all that they wait for. */
function resumable(messages: ModelMessage[]): ModelMessage[] {
  const { requests, clientCall } = openIn(messages);
  if (!clientCall)
    return requests.length > 0 ? messages : AI.mismatch('The interrupted run lists nothing that it waits for.');
  throw new UsageError(
    `The run waits for the app to run ${printName(String(clientCall.toolName))}, which \`approve\` cannot answer. Stub that tool.`,
  );
}

/** The SDK keeps a Date in a tool's result, and then refuses that message as input. A provider was sent its JSON. */
function asSent(message: ModelMessage): ModelMessage {
  if (message.role !== 'tool' || !Array.isArray(message.content)) return message;
  const content = message.content.map((part) => {
    const { output } = part;
    if (!isObject(output) || output.type !== 'json') return part;
    try {
      return { ...part, output: { ...output, value: JSON.parse(JSON.stringify(output.value)) } };
    } catch {
      // A value with a BigInt or a cycle has no JSON, and only a fake model could have taken it.
      return part;
    }
  });
  return { ...message, content };
}

/** The outcome of the team's own call, which the listeners must have followed to its end. */
export async function readAgentResult(result: unknown, session: Session): Promise<Outcome> {
  if (!isSdkResult(result)) return AI.mismatch('Its result lacks `steps`, `text`, `toolResults` or `usage`.');
  const outcome = await readSdkResult(result, session);
  if (session.recorder.branches.some(({ end }) => end !== OPEN)) return outcome;
  return AI.mismatch('It returned a result without reporting that the call had ended.');
}
