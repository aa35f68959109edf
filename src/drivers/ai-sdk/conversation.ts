import { chatMessages, historyIn } from '../../run/conversation.ts';
import type { Prompt } from '../../run/options.ts';
import type { Session } from '../../run/session.ts';
import type { Outcome } from '../driver.ts';
import { answersFrom } from './approvals.ts';
import type { ModelMessage } from './types.ts';

/** What top-level loops have added to the conversation. */
export function repliesIn(session: Session): ModelMessage[] {
  return session.slot('ai-sdk-replies', () => []);
}

/** Sends the conversation so far, and again with the answers for as long as the agent asks for approval. */
export async function converse(
  prompt: Prompt,
  session: Session,
  framework: string,
  send: (messages: ModelMessage[]) => Promise<Outcome>,
): Promise<Outcome> {
  const earlier = historyIn<ModelMessage[]>(session.options) ?? [];
  const messages = [...earlier, ...(chatMessages(prompt, framework) as ModelMessage[])];
  const replies = repliesIn(session);
  for (;;) {
    const outcome = await send([...messages]);
    messages.push(...replies.splice(0));
    const answers = await answersFrom(session);
    if (answers.length === 0) return { ...outcome, history: messages };
    messages.push({ role: 'tool', content: answers });
  }
}
