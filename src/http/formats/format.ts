import type { WireEvent } from '../../session/replayer.ts';
import type { ReplyUsage } from '../../session/step-tokens.ts';
import { cutOffBy, isFinishReason } from '../../trace/endings.ts';
import { asText } from '../../trace/print.ts';
import type { CutOff, Message } from '../../trace/types.ts';
import { at, type Fields, isObject, jsonIn } from '../../trace/values.ts';

/** What a request asks of the model. */
export interface RequestContent {
  messages: Message[];
  /** The tools that the app runs. */
  tools: string[];
  /** Those of `tools` whose input is free text. */
  customTools?: string[];
  /** The namespace or toolset of each of `tools` that is in one. */
  namespaces?: Map<string, string>;
  /** Tools that the provider runs, or whose calls have a form of their own, so that no script can make them. */
  builtInTools?: string[];
  /** The request refers to something that the provider keeps, which may hold more tools. */
  hasStoredTools?: boolean;
  /** The tool that the model must call, which is how some clients ask for structured output. */
  forcedTool?: string;
  /** The tool choice, as the format spells it. */
  toolChoice?: unknown;
  /** The results that follow the model's last turn, where the format can tell a call's id or name. */
  results: ToolResult[];
  /** The app's answers to the provider's requests for approval. */
  approvals?: { id: string; isApproved: boolean }[];
  isStream: boolean;
  /** The version of the AI SDK's model specification that the gateway is to answer in, such as `v2`. */
  specification?: string;
  /** How many alternative replies it asks for, if not one. */
  choices?: number;
  /** It offers its tools as Chat Completions' older `functions`, whose reply holds one call. */
  usesFunctions?: boolean;
  /** A stream is not to report its tokens. */
  omitsUsage?: boolean;
  /** The service tier that it asks for, where `tierIn` cannot read that from its body. */
  tier?: string;
  /** What it turns on that has a fee of its own, such as a guardrail. */
  billedFeatures?: string[];
}

/** A tool's result. `id` and `name` are those of its call, or `''` where the format gives none. */
export interface ToolResult {
  id: string;
  name: string;
  output: unknown;
  /** Set where the result is marked as a failure. */
  error?: string;
  /** Set where it is marked as no failure. */
  isMarkedOk?: boolean;
}

/** One message or item of a request's history, apart from its instructions. `isFromModel` if the model wrote it. */
export interface HistoryEntry {
  isFromModel: boolean;
  text: string;
  calls: WireCall[];
  results: ToolResult[];
  /** The id of a reply, an item or a conversation that the provider keeps. */
  id?: string;
}

/** How a tool that the provider ran has ended. */
export type HostedResult = Pick<ToolResult, 'output' | 'error'>;

export interface WireCall {
  id: string;
  name: string;
  /** The arguments as the model wrote them. */
  json: string;
  /** The namespace or toolset of its tool. */
  namespace?: string;
  /** Its arguments are free text. */
  isCustom?: boolean;
  /** Set where the provider ran it. */
  result?: HostedResult;
  /** The provider runs it, though its result may come in a later reply. */
  isHosted?: boolean;
  /** The provider will run it once the app has approved it. */
  needsApproval?: boolean;
  /** How many times the provider charges its fee for this hosted call, if not once. */
  billedUses?: number;
}

/** All that a reply with a status of success tells. */
export interface ReadReply extends ReplyUsage {
  text: string;
  calls: WireCall[];
  cutOff?: CutOff;
  /** It has a finish reason, or the event that ends its format's streams. */
  hasEnding?: boolean;
  /** With this, a later request can resume it after a token limit. */
  continuationToken?: string;
  /** A failure that it reports in its body. */
  failure?: string;
  /** The stream ended before its last count of tokens. */
  isPartial?: boolean;
  /** What the model said is not in this reply, or not in a form that we can read. */
  isUnread?: boolean;
  /** The results of hosted calls that an earlier reply made. */
  results?: ToolResult[];
  /** What the provider keeps, so that a later request can refer to it. */
  kept?: { id: string; items: Fields[] };
  /** Other ids by which a later request's history may show it. */
  ids?: string[];
}

/** A reply that is to be put into a format. `id` is unique within the run. */
export interface WireReply extends Pick<ReadReply, 'text' | 'calls' | 'tokens'> {
  id: string;
  model: string;
}

/** One provider API. Clients drop a reply that lacks a field without a word, so each reply has all of them. */
export interface Format {
  /** Set where only one provider speaks it, at whatever address. Prices go by this name. */
  provider?: string;
  /** The content type of its streams, if they are not server-sent events. */
  streamType?: string;
  matches(path: string, body: Fields, clientAndHost?: string): boolean;
  readRequest(body: Fields, path: string, headers?: Headers): RequestContent;
  readHistory(body: Fields): HistoryEntry[];
  body(reply: WireReply, request?: RequestContent): Fields;
  /** The events with the content, and those that end the stream. */
  events(reply: WireReply, request?: RequestContent): [content: WireEvent[], ending: WireEvent[]];
  error(status: number, message: string): Fields;
  /** Reads a real reply: its body, or the data of each of its events. */
  readReply(payloads: Fields[]): ReadReply;
}

/** What a reply says of tool calls. */
export type ReplyCalls = Pick<ReadReply, 'calls' | 'results'>;

/** Adds a finish reason to a reply, if `reason` is one. */
export function addFinishReason(reply: ReadReply, reason: unknown): void {
  reply.hasEnding ||= isFinishReason(reason);
  reply.cutOff ??= cutOffBy(reason);
}

/** OpenAI's limit, which is the highest. */
const MOST_CHOICES = 128;

export function textAt(value: unknown, path: string): string {
  const found = at(value, path);
  return typeof found === 'string' ? found : '';
}

export function listAt(value: unknown, path: string): Fields[] {
  const found = at(value, path);
  return Array.isArray(found) ? found.filter(isObject) : [];
}

/** The parts of one type in a message's content. */
export function partsIn(message: Fields, type: string): Fields[] {
  return listAt(message, 'content').filter((part) => part.type === type);
}

/** For an API whose arguments are an object. Malformed ones go as the text that they are. */
export function argumentsIn(json: string): unknown {
  return jsonIn(json) ?? json;
}

/** The items after the last one that is the model's own. */
export function afterLast(items: Fields[], isFromModel: (item: Fields) => boolean): Fields[] {
  // A request that ends in the model's turn gives the start of the reply, and no earlier one.
  const sent = items.length > 0 && isFromModel(items.at(-1) as Fields) ? items.slice(0, -1) : items;
  return sent.slice(sent.findLastIndex(isFromModel) + 1);
}

/** The message of an error object, in the form of any provider. */
export function errorText(error: unknown): string {
  return textAt(error, 'message') || asText(error);
}

/** One value for each of the alternative replies that a request asks for. */
export function perChoice<Value>(request: RequestContent | undefined, create: (index: number) => Value): Value[] {
  return Array.from({ length: Math.min(request?.choices || 1, MOST_CHOICES) }, (_, index) => create(index));
}

export function named(data: Fields): WireEvent {
  return { event: String(data.type), data };
}

export function inputOf({ json, isCustom }: WireCall): unknown {
  return isCustom ? json : argumentsIn(json || '{}');
}
