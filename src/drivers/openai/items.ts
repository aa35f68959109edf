import { callText, promptText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import type { Message } from '../../trace/types.ts';
import { asList, isObject } from '../../trace/values.ts';
import type { Item } from './types.ts';

export function messagesOf(input: string | Item[]): Message[] {
  if (typeof input === 'string') return [{ role: 'user', content: input }];
  return input.map(messageOf).filter((message) => message !== undefined);
}

function messageOf(item: Item): Message | undefined {
  if (item.role) return { role: item.role, content: promptText(item.content, '') };
  if (item.type === 'function_call') return { role: 'assistant', content: callText(item.name, item.arguments) };
  if (item.output === undefined) return undefined;
  return { role: 'tool', content: asList(item.output).map(resultText).join('\n') };
}

function resultText(output: unknown): string {
  return isObject(output) && typeof output.text === 'string' ? output.text : asText(output);
}

/** A call's input. Arguments that are not JSON stay text. */
export function inputOf(call: Item): unknown {
  try {
    return call.arguments === undefined
      ? (call.action ?? call.operation ?? call.providerData?.action)
      : JSON.parse(call.arguments);
  } catch {
    return call.arguments;
  }
}

export function itemOf({ role, content }: Message): object {
  return role === 'assistant'
    ? { role, status: 'completed', content: [{ type: 'output_text', text: content }] }
    : { role, content };
}
