import { sentBy } from '../../../http/sent.ts';
import { agentCallOf } from '../../../session/agent-names.ts';
import type { AgentCall } from '../../../session/options.ts';
import type { CallKey } from '../../../session/pending-calls.ts';
import type { Session } from '../../../session/session.ts';
import { promptText, withInstructions } from '../../../trace/message-text.ts';
import type { Message } from '../../../trace/types.ts';
import { asList, isObject } from '../../../trace/values.ts';
import type { ModelMessage, Part, StartEvent } from './types.ts';

export function messagesOf({ prompt, messages }: StartEvent): Message[] {
  const given = messages ?? prompt ?? [];
  if (typeof given === 'string') return [{ role: 'user', content: given }];
  return given.map((message) => ({ role: message.role, content: promptText(message.content) }));
}

export function keyOfPart({ toolCallId, toolName, input }: Pick<Part, 'toolCallId' | 'toolName' | 'input'>): CallKey {
  return { id: toolCallId, name: toolName, input };
}

export function partsOf({ content }: ModelMessage): Part[] {
  return Array.isArray(content) ? content : [];
}

/** The messages without the parts that `messagesOf` reads in full. Every step repeats them all, so this saves much. */
export function unreadIn(messages: ModelMessage[]): object[] {
  return messages.filter(hasUnread).map((message) => {
    const content = partsOf(message).flatMap((part) => (isRead(part) ? (part.providerOptions ?? []) : untagged(part)));
    return { role: message.role, content, providerOptions: message.providerOptions };
  });
}

function hasUnread(message: ModelMessage): boolean {
  return Boolean(message.providerOptions) || partsOf(message).some((part) => part.providerOptions || !isRead(part));
}

function isRead({ type, output }: Part): boolean {
  return type === 'tool-result'
    ? !isObject(output) || output.type !== 'content'
    : type === 'text' || type === 'tool-call';
}

/** ai 7 wraps a file's bytes in an object, apart from their media type. */
function untagged(part: Part): unknown {
  if (isObject(part.output) && Array.isArray(part.output.value)) return part.output.value.map(untagged);
  return isObject(part.data) && part.data.type === 'data' ? { ...part, data: part.data.data } : part;
}

/** What each provider's options add to the prompt. The gateway's only say where a request goes, and with which keys. */
export function promptOptions(session: Session, { providerOptions = {} }: { providerOptions?: object }): unknown[] {
  return Object.entries(providerOptions).map(
    ([provider, options]) => provider !== 'gateway' && isObject(options) && sentBy(session, options),
  );
}

export function instructionsOf({ instructions, system }: StartEvent): string | undefined {
  const given = instructions ?? system;
  if (typeof given !== 'object') return given;
  const texts = asList(given).map(({ content }) => promptText(content));
  return texts.join('\n');
}

export function describeCall(event: StartEvent): AgentCall {
  const messages = withInstructions(instructionsOf(event), messagesOf(event));
  const tools = event.activeTools ?? Object.keys(event.tools ?? {});
  return agentCallOf(messages, tools, event.model?.modelId ?? event.modelId);
}
