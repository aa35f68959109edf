import type { Message, PromptLog, StepSpan } from './types.ts';

/** A step's instructions and messages. */
export function promptOf(log: PromptLog, step: StepSpan): Message[] {
  const messages = messagesUpTo(log, step.lastMessage);
  if (step.instructions === undefined) return messages;
  return [{ role: 'system', content: log.texts[step.instructions] ?? '' }, ...messages];
}

/** All the text that a step's model was sent. */
export function allSentTo(log: PromptLog, step: StepSpan): Message[] {
  return [...promptOf(log, step), ...(step.alsoSent ?? []).flatMap((last) => messagesUpTo(log, last))];
}

function messagesUpTo(log: PromptLog, last: number | undefined): Message[] {
  const messages: Message[] = [];
  for (let message = log.messages[last ?? -1]; message; message = log.messages[message.previous ?? -1])
    messages.push({ role: message.role, content: log.texts[message.text] ?? '' });
  return messages.reverse();
}

export function lastUserText(prompt: string | readonly Message[]): string {
  return typeof prompt === 'string' ? prompt : (prompt.findLast(({ role }) => role === 'user')?.content ?? '');
}
