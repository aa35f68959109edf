import { callText, promptText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import type { Message } from '../../trace/types.ts';
import { asList, isObject, jsonIn } from '../../trace/values.ts';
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

/** The provider's own type for an item, where the framework has one type for many. */
export function kindOf({ type = '', name, providerData }: Item): string {
  return type === 'hosted_tool_call' || type === 'unknown' ? (providerData?.type ?? name ?? type) : type;
}

/** A call's input. Arguments that are not JSON stay text. */
export function inputOf(call: Item): unknown {
  const { arguments: own, action, code = call.code, queries, input, revised_prompt: prompt } = call.providerData ?? {};
  const given = call.arguments ?? own;
  if (typeof given === 'string') return jsonIn(given) === undefined ? given : jsonIn(given);
  const batch = call.actions && call.actions.length > 1 ? call.actions : undefined;
  const fields = Object.entries({ code, queries, prompt }).filter(([, value]) => value !== undefined);
  const named = fields.length > 0 ? Object.fromEntries(fields) : undefined;
  return given ?? batch ?? call.action ?? call.operation ?? action ?? input ?? named;
}
