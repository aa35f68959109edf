import { asText } from '../../../trace/print.ts';
import type { Message, Tokens } from '../../../trace/types.ts';
import { asList, isObject } from '../../../trace/values.ts';
import type { ChatMessage } from '../types.ts';

const ROLES: Record<string, Message['role']> = {
  human: 'user',
  ai: 'assistant',
  assistant: 'assistant',
  system: 'system',
  developer: 'system',
  tool: 'tool',
  function: 'function',
};

export function roleOf({ role, type }: ChatMessage): Message['role'] {
  return ROLES[role ?? type ?? ''] ?? 'user';
}

export function textOf({ content }: ChatMessage): string {
  if (!Array.isArray(content)) return asText(content);
  return content.map((part) => (typeof part.text === 'string' ? part.text : '')).join('');
}

export function promptOf(messages: ChatMessage[]): Message[] {
  return messages.map((message) => {
    const calls = (message.tool_calls ?? []).map(({ name, args }) => `${name}(${asText(args)})`);
    return { role: roleOf(message), content: [textOf(message), ...calls].filter((text) => text !== '').join('\n') };
  });
}

/** The messages of a state or an update, in any form that the message reducer takes. */
export function messagesIn(state: unknown): ChatMessage[] {
  if (!isObject(state) || state.messages === undefined) return [];
  const messages: ChatMessage[] = [];
  for (const message of asList<unknown>(state.messages)) {
    if (typeof message === 'string') messages.push({ role: 'user', content: message });
    else if (Array.isArray(message)) messages.push({ role: message[0], content: message[1] });
    else if (isObject(message) && 'content' in message) messages.push(message as unknown as ChatMessage);
  }
  return messages;
}

export function lastHumanText(state: unknown): string | undefined {
  const message = messagesIn(state).findLast((other) => roleOf(other) === 'user');
  return message && textOf(message);
}

/** A stream's chunks add up to zeros where the provider reported nothing. */
export function tokensIn({ usage_metadata: usage }: ChatMessage): Tokens | undefined {
  const total = usage ? usage.input_tokens + usage.output_tokens : 0;
  return usage && total > 0 ? { prompt: usage.input_tokens, completion: usage.output_tokens, total } : undefined;
}
