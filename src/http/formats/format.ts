import type { WireEvent } from '../../session/replayer.ts';
import type { Message, Tokens } from '../../trace/types.ts';
import { type Fields, isObject, jsonIn } from '../../trace/values.ts';

/** What a request asks of the model. */
export interface RequestContent {
  messages: Message[];
  tools: string[];
  /** The tool that the model must call, which is how some clients ask for structured output. */
  forcedTool?: string;
  isStream: boolean;
}

/** What a model says. A call's `json` is its arguments as the model wrote them. */
export interface ReplyContent {
  text: string;
  calls: { id: string; name: string; json: string }[];
  tokens?: Tokens;
}

/** `id` is unique within the run. */
export interface WireReply extends ReplyContent {
  id: string;
  model: string;
}

/** One provider API. Clients drop a reply that lacks a field without a word, so each reply has all of them. */
export interface Format {
  matches(path: string): boolean;
  readRequest(body: Fields, path: string): RequestContent;
  body(reply: WireReply): Fields;
  /** The events with the content, and those that end the stream. */
  events(reply: WireReply): [content: WireEvent[], ending: WireEvent[]];
  error(status: number, message: string): Fields;
  /** Reads a real reply: its body, or the data of each of its events. */
  readReply(payloads: Fields[]): ReplyContent;
}

/** The value at a dotted path, in JSON of any shape. */
export function at(value: unknown, path: string): unknown {
  return path.split('.').reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}

export function textAt(value: unknown, path: string): string {
  const found = at(value, path);
  return typeof found === 'string' ? found : '';
}

export function listAt(value: unknown, path: string): Fields[] {
  const found = at(value, path);
  return Array.isArray(found) ? found.filter(isObject) : [];
}

/** For an API whose arguments are an object. Malformed ones go as the text that they are. */
export function argumentsIn(json: string): unknown {
  return jsonIn(json) ?? json;
}

export function named(data: Fields): WireEvent {
  return { event: String(data.type), data };
}
