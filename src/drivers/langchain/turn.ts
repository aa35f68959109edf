import { copyContext } from '../../session/context.ts';
import type { Session } from '../../session/session.ts';
import { unknownKey } from '../../support/check.ts';
import { UsageError } from '../../support/usage-error.ts';
import { uuid } from '../../support/uuid.ts';
import { isSameValue } from '../../trace/print.ts';
import { append, asList, type Fields, isObject, isPlainObject } from '../../trace/values.ts';
import { approveAll } from '../kit/approvals.ts';
import type { Outcome } from '../kit/driver.ts';
import { type Conversation, chatMessages, isConversation, type RunInput } from '../kit/prompt.ts';
import { answerBreakpoint, answerTo, Resume } from './graph/approvals.ts';
import { copyThread, LentCheckpointer } from './graph/checkpoints.ts';
import { graphRunsIn } from './graph/hooks.ts';
import { reviewsIn } from './graph/reviews.ts';
import { graphOf, shapeOf } from './graph/shape.ts';
import { graphOutcome, stateOutcome } from './graph/state.ts';
import { messagesIn } from './model/messages.ts';
import { streamedIn } from './model/model-gate.ts';
import { LANGGRAPH } from './private-api.ts';
import { messagesFor } from './prompt.ts';
import type { Checkpointer, CheckpointTuple, Config, Graph, GraphTeam, Interrupt } from './types.ts';

/** Where a conversation stands. A graph with a checkpointer keeps it in a thread, and any other is given its state again. */
interface History {
  state: Fields;
  thread?: { checkpointer: unknown; at: Config['configurable'] };
  /** Runs that continue one thread fork it. They take turns, since an interrupt is resumed at its latest state. */
  queue: { last: Promise<unknown> };
  /** What it takes to resume an interrupted run. `checkpoints` are its thread's, from before it was first resumed. */
  pause?: { session: Session; lent: LentCheckpointer | undefined; checkpoints?: CheckpointTuple[] };
}

export function startTurn(team: GraphTeam, prompt: RunInput, session: Session): Promise<Outcome> {
  const graph = graphOf(team);
  if (!shapeOf(graph).isAgent) session.recorder.declareAllHandoffs();
  const earlier = (session.options.history ?? {}) as Partial<History>;
  const thread = earlier.thread?.checkpointer === graph.checkpointer ? earlier.thread : undefined;
  if (prompt === null && !thread && !(earlier.pause?.lent && graph.checkpointer === undefined))
    throw new UsageError('The interrupted run cannot be resumed, since this graph does not have its checkpointer.');
  const queue = (thread && earlier.queue) ?? { last: Promise.resolve() };
  const outcome = queue.last.then(() => sendTurn(team, prompt, session, { state: {}, ...earlier, thread, queue }));
  queue.last = outcome.catch(() => {});
  return outcome;
}

async function sendTurn(team: GraphTeam, prompt: RunInput, session: Session, earlier: History): Promise<Outcome> {
  const { options, context } = session;
  const graph = graphOf(team);
  const hasThreads = isObject(graph.checkpointer);
  const lent = graph.checkpointer === undefined ? new LentCheckpointer(earlier.pause?.lent) : undefined;
  // Older graphs read from `configurable` what newer ones read from `context`.
  const configurable = {
    ...(isPlainObject(context) && context),
    ...(hasThreads && { thread_id: await threadFor(earlier) }),
    ...(lent && { __pregel_checkpointer: lent }),
  };
  const config = { configurable, ...(options.context !== undefined && { context }) };
  const input = prompt === null ? undefined : inputFor(graph, prompt, earlier);
  const given = new Set([...messagesIn(earlier.state), ...messagesIn(input)].map(({ id }) => id));
  if (earlier.pause) inheritPause(session, earlier.pause.session);
  const first = input
    ? await send(team, input, { ...config, configurable: { ...configurable, ...earlier.thread?.at } }, session)
    : earlier.state;
  const result = await approveAll(session, first, {
    requestsIn: ({ __interrupt__: interrupts }) => (Array.isArray(interrupts) ? interrupts : undefined),
    answer: (interrupt: Interrupt) => answerTo(interrupt, session),
    async resume(answers, { __interrupt__: interrupts }) {
      await lent?.open();
      // A breakpoint has no interrupts.
      if (answers.length === 0) await answerBreakpoint(graph, config, session);
      const takesIds = (interrupts as Interrupt[]).some(({ ns }) => ns === undefined);
      if (answers.length > 0 && !takesIds) reviewsIn(session).keepAnswers(answers);
      return send(team, takesIds ? new Resume(answers) : null, config, session);
    },
  });
  if (!graphRunsIn(session).latest) LANGGRAPH.mismatch('It ran a graph without passing through our hooks.');
  const at = hasThreads ? (await graph.getState(config)).config.configurable : undefined;
  const history: History = {
    state: result,
    thread: at && { checkpointer: graph.checkpointer, at },
    queue: earlier.queue,
    pause: '__interrupt__' in result ? { session, lent } : undefined,
  };
  const mayAnswerInState = !('messages' in graph.channels) || (prompt !== null && !isConversation(prompt));
  return { ...(mayAnswerInState ? stateOutcome(result, given) : graphOutcome(result, given)), history };
}

/** A thread can be resumed from an interrupt only once, so a run that is resumed again goes on in a copy. */
async function threadFor({ thread, pause }: History): Promise<string> {
  const id = thread?.at?.thread_id ?? uuid();
  if (!thread || !pause) return id;
  const saver = thread.checkpointer as Checkpointer;
  if (pause.checkpoints) return copyThread(saver, pause.checkpoints);
  const checkpoints: CheckpointTuple[] = [];
  // A saver lists the newest first.
  for await (const tuple of saver.list({ configurable: { thread_id: id } })) checkpoints.unshift(tuple);
  pause.checkpoints = checkpoints;
  return id;
}

function inputFor(graph: Graph, prompt: NonNullable<RunInput>, { thread, state: earlier }: History): Fields {
  const { structuredResponse: _stale, ...state } = thread ? {} : earlier;
  const added = isConversation(prompt)
    ? { messages: promptMessages(graph, prompt) }
    : checkedState(graph, prompt.state);
  const messages = [...messagesIn(state), ...(added.messages === undefined ? [] : asList(added.messages))];
  return { ...restoring(graph, state), ...added, ...(messages.length > 0 && { messages }) };
}

/** The input that puts a graph back in this state. A reducer would otherwise add each value to its default a second time. */
function restoring(graph: Graph, state: Fields): Fields {
  const entries = Object.entries(state).map(([key, value]) => {
    const channel = graph.channels[key];
    if (key === 'messages' || !channel || !('operator' in channel)) return [key, value];
    const input = [value, { __overwrite__: value }].find((update) => {
      const probe = channel.fromCheckpoint();
      try {
        probe.update([copyContext(update)]);
        return isSameValue(probe.get(), value);
      } catch {
        // A reducer's updates need not have the type of its state.
        return false;
      }
    });
    if (input !== undefined || value === undefined) return [key, input];
    throw new UsageError(
      `The reducer of \`${key}\` cannot be given its earlier value. Compile the graph with a checkpointer.`,
    );
  });
  return Object.fromEntries(entries);
}

function promptMessages(graph: Graph, prompt: Conversation): object[] {
  if (!('messages' in graph.channels))
    throw new UsageError(
      `This graph's state has no \`messages\` to put the prompt in. Start it from a state: run(graph, { state: { ${fieldsOf(graph)[0]}: ... } }).`,
    );
  return chatMessages(prompt, 'LangGraph')
    .flatMap(messagesFor)
    .map((message) => ({ ...message, id: uuid() }));
}

/** LangGraph drops a field that it does not know, and a reducer may change the value that it is given. */
function checkedState(graph: Graph, state: Fields): Fields {
  const fields = fieldsOf(graph);
  const unknown =
    graph.builder && !fields.includes('__root__') && Object.keys(state).find((key) => !fields.includes(key));
  if (unknown) throw unknownKey(unknown, fields, 'run(): `state`', 'field');
  return copyContext(state) as Fields;
}

function fieldsOf({ builder, channels }: Graph): string[] {
  // In LangGraph 0.2, a graph also has a channel for each node.
  return Object.keys(builder?.channels ?? channels).filter(
    (name) => name === '__root__' || !/^(__|branch:|join:)/.test(name),
  );
}

function inheritPause(session: Session, interrupted: Session): void {
  reviewsIn(session).inherit(reviewsIn(interrupted));
  for (const [key, runs] of graphRunsIn(interrupted).suspended)
    for (const run of runs) append(graphRunsIn(session).earlier, key.slice(key.indexOf('\0') + 1), run);
}

/** Gives the graph's state, with `__interrupt__` if it waits. Before LangGraph 0.4, only our hooks know all of that. */
async function send(team: GraphTeam, input: unknown, settings: object, session: Session): Promise<Fields> {
  const state = await invokeOrStream(team, input, settings, session);
  const interrupts = graphRunsIn(session).latest?.interrupts?.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const hasIds = Array.isArray(state.__interrupt__) && state.__interrupt__.every(({ id }) => id !== undefined);
  return interrupts && !hasIds ? { ...state, __interrupt__: interrupts } : state;
}

async function invokeOrStream(team: GraphTeam, input: unknown, settings: object, session: Session): Promise<Fields> {
  // LangGraph leaves its listeners on a signal, so each call gets one of its own.
  const config = { ...settings, signal: session.signals.fresh() };
  if (session.options.mode !== 'stream') return ((await team.invoke(input, config)) ?? {}) as Fields;
  streamedIn(session).isStreamed = true;
  let state: Fields = {};
  let interrupts: Interrupt[] | undefined;
  // Asking for `messages` is what makes the models stream.
  for await (const [mode, chunk] of await team.stream(input, { ...config, streamMode: ['values', 'messages'] })) {
    if (mode !== 'values' || !isObject(chunk)) continue;
    if (Array.isArray(chunk.__interrupt__)) interrupts = [...(interrupts ?? []), ...chunk.__interrupt__];
    else state = chunk;
  }
  return interrupts ? { ...state, __interrupt__: interrupts } : state;
}
