import type { Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import type { RunInput } from '../kit/prompt.ts';
import { graphOf } from './graph/shape.ts';
import { graphOutcome, isGraphState, stateIn } from './graph/state.ts';
import { langChain } from './hooks.ts';
import { CORE } from './needs.ts';
import { watchOtherCopies } from './other-copies.ts';
import { eventsOutcome, isEventStream } from './stream-events.ts';
import { startTurn } from './turn.ts';
import type { GraphTeam } from './types.ts';

const PACKAGES = ['@langchain/langgraph', 'langchain', 'deepagents'];
const hooks = new LazyHooks(langChain, CORE, PACKAGES, 'ls:tracing_async_local_storage');

export const runtime: Runtime<GraphTeam, RunInput> = {
  hasState: true,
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
  },
  start: startTurn,
  readResult: (value) => (isGraphState(value) ? graphOutcome(value) : undefined),
  readChunks(chunks, session) {
    if (isEventStream(chunks)) return eventsOutcome(chunks, session.results.state);
    const state = stateIn(chunks);
    return state && graphOutcome(state);
  },
};
