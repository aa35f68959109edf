import type { Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import type { RunInput } from '../kit/prompt.ts';
import { graphOf } from './graph/shape.ts';
import { graphOutcome, isGraphState, stateIn } from './graph/state.ts';
import { langChain, type Runnables } from './hooks.ts';
import { watchOtherCopies } from './other-copies.ts';
import { CORE } from './private-api.ts';
import { eventsOutcome, isEventStream } from './stream-events.ts';
import { startTurn } from './turn.ts';
import type { GraphTeam } from './types.ts';

const STORAGE = Symbol.for('ls:tracing_async_local_storage');

const hooks: LazyHooks<Runnables> = new LazyHooks(langChain, CORE, {
  packages: ['@langchain/langgraph', 'langchain', 'deepagents'],
  // @langchain/core sets the registry. LangGraph sets the storage, but so does LangSmith alone.
  isLoaded: () =>
    'lc_block_translators_registry' in globalThis
      ? hooks.isInstalled || STORAGE in globalThis
      : STORAGE in globalThis && !hooks.isInstalled,
  loadKey: 'langchain.message',
  guardsCopies: true,
  entries: ['invoke', 'stream', 'batch', 'generate', 'call', '_streamEventsV2', '_streamIterator'],
  hookedEntries: /Tool\.call$/,
});

export const runtime: Runtime<GraphTeam, RunInput> = {
  hasState: true,
  canApprove: true,
  canStream: () => true,
  hooks: {
    install(isOpaque) {
      watchOtherCopies(false);
      return hooks.install(isOpaque);
    },
    catchUp: () => hooks.catchUp(),
    checkInstalled: () => hooks.checkInstalled(),
  },
  async prepare(team) {
    const graph = graphOf(team);
    await langChain.hook();
    if (!langChain.copies.some(({ Runnable }) => graph instanceof Runnable))
      CORE.mismatch('This graph is not built on the copy that agent-matchers loads. Keep one copy (npm dedupe).');
  },
  start: startTurn,
  readResult: (value) => (isGraphState(value) ? graphOutcome(value) : undefined),
  readChunks(chunks, session) {
    if (isEventStream(chunks)) return eventsOutcome(chunks, session.results.state);
    const state = stateIn(chunks);
    return state && graphOutcome(state);
  },
};
