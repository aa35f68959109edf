import { inputIn } from '../../http/formats/responses-reply.ts';
import { afterLastReply } from '../../session/new-results.ts';
import type { CallKey, CallResult } from '../../session/pending-calls.ts';
import { callText, promptText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import type { Message } from '../../trace/types.ts';
import { asList, type Fields, isObject, jsonIn } from '../../trace/values.ts';
import { nameOf } from './team.ts';
import type { Item } from './types.ts';

export function messagesOf(input: string | Item[]): Message[] {
  if (typeof input === 'string') return [{ role: 'user', content: input }];
  return input.map(messageOf).filter((message) => message !== undefined);
}

function messageOf(item: Item): Message | undefined {
  if (item.role) return { role: item.role, content: promptText(item.content, '') };
  if (item.type === 'function_call') return { role: 'assistant', content: callText(item.name, item.arguments) };
  if (item.output === undefined) return undefined;
  return { role: 'tool', content: asList<unknown>(item.output).map(resultText).join('\n') };
}

/** The results of function tools that a model has not yet replied to. */
export function newResultsIn(input: Item[]): CallResult[] {
  return afterLastReply(input, ({ role, type }) => role === 'assistant' || type === 'function_call')
    .filter(({ type }) => type === 'function_call_result')
    .map((item) => ({ id: idOf(item), name: nameOf(item), output: messageOf(item)?.content }));
}

function resultText(output: unknown): string {
  return isObject(output) && typeof output.text === 'string' ? output.text : asText(output);
}

/** For each type of item, the fields that `messagesOf` reads, or that are not for the model. */
const READ_FIELDS: Record<string, string[] | undefined> = {
  message: ['type', 'id', 'status', 'role', 'content'],
  function_call: ['type', 'id', 'status', 'callId', 'name', 'arguments'],
  function_call_result: ['type', 'id', 'status', 'callId', 'name', 'output'],
};

/** Whether `messagesOf` gives all the text of an item. Every step repeats the history, so each need not be searched again. */
export function isInMessages(item: Item): boolean {
  const { type = 'message', role, content = '', output = '' } = item;
  const fields = READ_FIELDS[type];
  if (!Array.isArray(fields) || (type === 'message' && !role) || typeof content !== 'string') return false;
  const isText =
    typeof output === 'string' || (isObject(output) && hasOnly(output, ['type', 'text']) && output.type === 'text');
  return isText && hasOnly(item, fields);
}

function hasOnly(value: object, fields: string[]): boolean {
  return Object.keys(value).every((key) => fields.includes(key) || (value as Fields)[key] === undefined);
}

/** The provider's own type for an item, where the framework has one type for many. */
export function kindOf({ type = 'message', name, providerData }: Item): string {
  return type === 'hosted_tool_call' || type === 'unknown' ? (providerData?.type ?? name ?? type) : type;
}

export function idOf(item: Item): string {
  return item.callId ?? item.providerData?.call_id ?? item.id ?? item.providerData?.id ?? '';
}

export function keyOf(call: Item): CallKey {
  return { id: idOf(call), name: nameOf(call), input: inputOf(call) };
}

/** An item with the fields that it has in the Responses API, as far as they tell of a call or its result. */
export function wireItemOf({ providerData, ...item }: Item): Fields {
  return { call_id: item.callId, ...item, ...providerData, type: kindOf({ ...item, providerData }) };
}

/** A call's input. Arguments that are not JSON stay text. */
export function inputOf(call: Item): unknown {
  const input = call.arguments ?? inputIn(wireItemOf(call));
  const json = typeof input === 'string' ? jsonIn(input) : undefined;
  return json === undefined ? input : json;
}
