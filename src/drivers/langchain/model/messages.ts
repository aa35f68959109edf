import { afterLastReply } from '../../../session/new-results.ts';
import type { CallResult } from '../../../session/pending-calls.ts';
import { callText, promptText, roleFrom, spokenText } from '../../../trace/message-text.ts';
import { tokensFrom } from '../../../trace/tokens.ts';
import type { Message, Tokens } from '../../../trace/types.ts';
import { asList, isObject } from '../../../trace/values.ts';
import type { ChatMessage } from '../types.ts';

/** Before @langchain/core 1.0, a message gives its type only by a method. */
export function roleOf(message: ChatMessage): Message['role'] {
  return roleFrom(message.role ?? message.type ?? message._getType?.());
}

export function textOf({ content }: ChatMessage): string {
  return spokenText(content);
}

export function tokensOf(message: ChatMessage | undefined): Tokens | undefined {
  const usage = message?.usage_metadata;
  return tokensFrom(usage?.input_tokens, usage?.output_tokens, usage?.total_tokens, usage);
}

export function promptOf(messages: ChatMessage[]): Message[] {
  return messages.map((message) => {
    const calls = (message.tool_calls ?? []).map(({ name, args }) => callText(name, args));
    return { role: roleOf(message), content: [promptText(message.content, ''), ...calls].filter(Boolean).join('\n') };
  });
}

/** The tool results that a model has not yet replied to. */
export function newResultsIn(messages: ChatMessage[]): CallResult[] {
  const isReply = (message: ChatMessage): boolean => roleOf(message) === 'assistant';
  const calls = messages.findLast(isReply)?.tool_calls;
  return afterLastReply(messages, isReply)
    .filter((message) => roleOf(message) === 'tool')
    .map((message) => {
      const id = message.tool_call_id;
      return { id, name: calls?.find((call) => call.id === id)?.name ?? message.name, output: textOf(message) };
    });
}

/** The fields of a request that define tools and formats, or that are not for the model to read. */
const NO_PROMPT = /tool|function|format|schema|config$|^(model\w*|text|metadata|user|mcp_servers|include|betas)$/i;

/**
 * What a model gets beside the words and calls of `promptOf`: other parts of its messages, and settings such as
 * `instructions`. An artifact, and what the app keeps in a message for itself, is not sent.
 */
export function alsoSent(messages: ChatMessage[], parameters: unknown): unknown[] {
  const settings = Object.entries(parameters ?? {}).filter(([key]) => !NO_PROMPT.test(key));
  const sent: unknown[] = settings.length > 0 ? [Object.fromEntries(settings)] : [];
  for (const message of messages) {
    const { function_call, tool_calls, tool_outputs, reasoning } = message.additional_kwargs ?? {};
    const calls = message.tool_calls?.length
      ? undefined
      : (tool_calls ?? message.invalid_tool_calls?.map(({ args }) => args));
    const content = typeof message.content === 'string' ? undefined : message.content;
    const parts = [content, calls, function_call, tool_outputs, reasoning];
    if (parts.some((part) => part !== undefined)) sent.push({ role: roleOf(message), parts });
  }
  return sent;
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
