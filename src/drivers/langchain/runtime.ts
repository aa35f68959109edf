import type { Session } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import type { Prompt } from '../../trace/types.ts';
import { type Fields, isObject, isPlainObject } from '../../trace/values.ts';
import type { Outcome, Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import { chatMessages } from '../kit/prompt.ts';
import { resumeInput } from './graph/approvals.ts';
import { SAW_GRAPH } from './graph/hooks.ts';
import { graphOf, shapeOf } from './graph/shape.ts';
import { graphOutcome, isGraphState, stateIn } from './graph/state.ts';
import { langChain } from './hooks.ts';
import { messagesIn } from './model/messages.ts';
import { streamedIn } from './model/model-gate.ts';
import { CORE, LANGGRAPH } from './needs.ts';
import { watchOtherCopies } from './other-copies.ts';
import type { Config, Graph, GraphTeam, Interrupt } from './types.ts';

/** Where a conversation stands. A graph with a checkpointer keeps it in a thread, and any other is given its state again. */
interface History {
  state: Fields;
  thread?: { checkpointer: unknown; at: Config['configurable']; queue: { last: Promise<unknown> } };
}

const PACKAGES = ['@langchain/langgraph', 'langchain', 'deepagents'];
const hooks = new LazyHooks(langChain, CORE, PACKAGES, 'ls:tracing_async_local_storage');

export const runtime: Runtime<GraphTeam> = {
  canApprove: true,
  canStream: () => true,
  hooks: {
    install(isOpaque) {
      watchOtherCopies(false);
      return hooks.install(isOpaque);
    },
    checkInstalled: () => hooks.checkInstalled(),
  },
  async prepare(team) {
    const graph = graphOf(team);
    await langChain.hook();
    if (!langChain.copies.some(({ Runnable }) => graph instanceof Runnable))
      CORE.mismatch('This graph is not built on the copy that agent-matchers loads. Keep one copy (npm dedupe).');
    if ('messages' in graph.channels) return;
    throw new UsageError(
      "This graph's state has no `messages` to put the prompt in. Pass a function that builds its input: (prompt) => graph.invoke({ topic: prompt }).",
    );
  },
  start,
  readResult: (value) => (isGraphState(value) ? graphOutcome(value) : undefined),
  readChunks(chunks) {
    const state = stateIn(chunks);
    return state && graphOutcome(state);
  },
};

function start(team: GraphTeam, prompt: Prompt, session: Session): Promise<Outcome> {
  const graph = graphOf(team);
  if (!shapeOf(graph).isAgent) session.recorder.declareAllHandoffs();
  const earlier = session.options.history as History | undefined;
  const thread = earlier?.thread?.checkpointer === graph.checkpointer ? earlier?.thread : undefined;
  // Runs that continue one thread fork it. They take turns, since an interrupt is resumed at the thread's latest state.
  const queue = thread?.queue ?? { last: Promise.resolve() };
  const outcome = queue.last.then(() =>
    sendTurn(team, graph, prompt, session, { state: earlier?.state ?? {}, thread }, queue),
  );
  queue.last = outcome.catch(() => {});
  return outcome;
}

async function sendTurn(
  team: GraphTeam,
  graph: Graph,
  prompt: Prompt,
  session: Session,
  earlier: History,
  queue: { last: Promise<unknown> },
): Promise<Outcome> {
  const { options, context } = session;
  const added = chatMessages(prompt, 'LangGraph').map((message) => ({ ...message, id: crypto.randomUUID() }));
  const { structuredResponse: _stale, ...state } = earlier.state;
  const given = new Set([...messagesIn(state), ...added].map(({ id }) => id));
  const hasThreads = isObject(graph.checkpointer);
  // Older graphs read from `configurable` what newer ones read from `context`.
  const configurable = {
    ...(isPlainObject(context) && context),
    ...(hasThreads && { thread_id: earlier.thread?.at?.thread_id ?? crypto.randomUUID() }),
  };
  const config = { configurable, ...(options.context !== undefined && { context }) };

  const input = earlier.thread ? { messages: added } : { ...state, messages: [...messagesIn(state), ...added] };
  let result = await send(
    team,
    input,
    { ...config, configurable: { ...configurable, ...earlier.thread?.at } },
    session,
  );
  while (options.approve && Array.isArray(result.__interrupt__)) {
    result = await send(team, await resumeInput(graph, config, result.__interrupt__, session), config, session);
  }
  if (!session.slot(SAW_GRAPH, () => false)) LANGGRAPH.mismatch('It ran a graph without passing through our hooks.');
  const isWaiting = session.recorder.branches.at(-1)?.activations.at(-1)?.status === 'interrupted';
  if (isWaiting && options.approve) LANGGRAPH.require(result, '__interrupt__');
  const at = hasThreads ? (await graph.getState(config)).config.configurable : undefined;
  const history: History = { state: result, thread: at && { checkpointer: graph.checkpointer, at, queue } };
  return { ...graphOutcome(result, given), history };
}

async function send(team: GraphTeam, input: unknown, settings: object, session: Session): Promise<Fields> {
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
