import { unwatchedSymbolFor } from '../../../patches/symbol-for.ts';
import { asList, type Fields, isObject, isPlainObject } from '../../../trace/values.ts';
import type { Outcome } from '../../kit/driver.ts';
import { messagesIn, roleOf, textOf } from '../model/messages.ts';
import { LANGGRAPH } from '../private-api.ts';
import { directResultIn } from '../tools/direct-results.ts';
import type { ChatMessage, Interrupt } from '../types.ts';

const MESSAGE = unwatchedSymbolFor('langchain.message');

/** What a node or a tool gave back, whether as an update, a `Command` or a list of those. */
export interface Update {
  messages: ChatMessage[];
  /** The nodes that its commands go to. */
  targets: string[];
  fields: Fields;
}

export function updateIn(output: unknown): Update {
  const update: Update = { messages: [], targets: [], fields: {} };
  for (const part of asList(output)) {
    const changes = isCommand(part) ? part.update : part;
    const fields = Array.isArray(changes) && isCommand(part) ? Object.fromEntries(changes) : changes;
    update.messages = update.messages.concat(isMessage(fields) ? [fields] : messagesIn(fields));
    if (isPlainObject(fields)) Object.assign(update.fields, fields);
    if (isCommand(part))
      update.targets.push(...[part.goto ?? []].flat().map((goto) => String(isObject(goto) ? goto.node : goto)));
  }
  return update;
}

export function isCommand(value: unknown): value is { update?: unknown; goto?: unknown; resume?: unknown } {
  if (!isObject(value)) return false;
  if (value.lc_direct_tool_output === true && 'goto' in value) LANGGRAPH.require(value, 'lg_name');
  return value.lg_name === 'Command';
}

export function isMessage(value: unknown): value is ChatMessage {
  return isObject(value) && 'content' in value && ('lc_kwargs' in value || MESSAGE in value);
}

/** LangGraph throws to hand control to a parent graph. */
export function commandIn(error: unknown): object | undefined {
  if (isObject(error) && error.name === 'ParentCommand') LANGGRAPH.require(error, 'command');
  return isObject(error) && isCommand(error.command) ? error.command : undefined;
}

/** LangGraph also throws to stop for a human. */
export function interruptsIn(error: unknown): Interrupt[] | undefined {
  if (isObject(error) && error.name === 'GraphInterrupt') LANGGRAPH.require(error, 'interrupts');
  if (!isObject(error) || !Array.isArray(error.interrupts)) return undefined;
  if (!error.is_bubble_up && !/^(Graph|Node)Interrupt$/.test(String(error.name))) return undefined;
  // Before LangGraph 0.4 an interrupt has no id, and is known by the namespace of its task.
  return error.interrupts.map((interrupt) => ({ ...interrupt, id: interrupt.id ?? interrupt.ns?.join('|') }));
}

export function isGraphState(value: unknown): value is Fields {
  return isMessage(value) || (isPlainObject(value) && Array.isArray(value.messages) && value.messages.some(isMessage));
}

/** The outcome of a graph's stream, whose chunks are states, updates by node, or pieces of messages. */
export function streamOutcome(chunks: unknown[]): Outcome | undefined {
  const messages: ChatMessage[] = [];
  const fields: Fields = {};
  for (const part of chunks.flat(2)) {
    const last = messages.at(-1) as (ChatMessage & { concat?(other: ChatMessage): ChatMessage }) | undefined;
    if (isMessage(part) && last?.concat && last.id === part.id) messages.splice(-1, 1, last.concat(part));
    else if (isMessage(part)) messages.push(part);
    else if (isPlainObject(part)) {
      const update = updateIn(isGraphState(part) ? part : Object.values(part).flat());
      messages.push(...update.messages.filter(isMessage));
      Object.assign(fields, update.fields, '__interrupt__' in part && part);
    }
  }
  return messages.length > 0 ? graphOutcome({ ...fields, messages }) : undefined;
}

/** `given` are the ids of the messages that the graph was sent, none of which is its answer. */
export function graphOutcome(state: Fields, given: Set<string | undefined> = new Set()): Outcome {
  const { messages } = updateIn(state);
  const last = messages.findLast(
    (message) => roleOf(message) === 'assistant' && !(message.id && given.has(message.id)),
  );
  const results = messages.slice(messages.findLastIndex((message) => roleOf(message) !== 'tool') + 1);
  const answer = directResultIn(results) ?? last;
  const outcome = { text: answer ? textOf(answer) : '', output: state.structuredResponse, response: state };
  return '__interrupt__' in state ? { ...outcome, status: 'interrupted' } : outcome;
}

/** The outcome of a graph whose answer may be any field of its state. Without an answer, the fields are its output. */
export function stateOutcome(state: unknown, given?: Set<string | undefined>): Outcome {
  if (!isPlainObject(state)) return typeof state === 'string' ? { text: state } : { text: '', output: state };
  const outcome = graphOutcome(state, given);
  const { messages: _messages, __interrupt__, ...fields } = state;
  const isSilent = outcome.text === '' && outcome.output === undefined && !__interrupt__;
  return isSilent && Object.keys(fields).length > 0 ? { ...outcome, output: fields } : outcome;
}

/** Whether these chunks come from `streamEvents()`, in its second or third version. */
export function isEventStream(chunks: unknown[]): chunks is Fields[] {
  return chunks.every(
    (chunk) =>
      isObject(chunk) &&
      (('run_id' in chunk && /^on_/.test(String(chunk.event))) ||
        (chunk.type === 'event' && 'method' in chunk && 'params' in chunk)),
  );
}

/** The outcome of the runnable whose events these are. `state` is its final state, if it is a graph. */
export function eventsOutcome(events: Fields[], state: unknown): Outcome {
  const outputs = events.flatMap(({ event, data }) =>
    String(event).endsWith('_end') && isObject(data) ? [data.output] : [],
  );
  const result = state ?? outputs.at(-1);
  const outcome = isGraphState(result) ? graphOutcome(result) : stateOutcome(result);
  // A graph without messages has still streamed its last model's text.
  const said = outputs.findLast((output) => isMessage(output) && roleOf(output) === 'assistant');
  return { ...outcome, text: outcome.text || (isMessage(said) ? textOf(said) : ''), response: events };
}
