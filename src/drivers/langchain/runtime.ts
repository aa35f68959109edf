import { installedVersion } from '../../support/locate.ts';
import type { Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import type { RunInput } from '../kit/prompt.ts';
import { executorOutcome, executorPeers } from './executor/hooks.ts';
import { graphOf } from './graph/shape.ts';
import { eventsOutcome, graphOutcome, isEventStream, isGraphState, streamOutcome } from './graph/state.ts';
import { langChain, type Runnables } from './hooks.ts';
import { STORAGE, watchOtherCopies } from './other-copies.ts';
import { CORE } from './private-api.ts';
import { startTurn } from './turn.ts';
import type { GraphTeam } from './types.ts';

const hooks: LazyHooks<Runnables> = new LazyHooks(langChain, CORE, {
  // Core alone is traced from its requests, but not before 1.0, when its providers' clients may use node-fetch.
  packages: [
    '@langchain/langgraph',
    'langchain',
    'deepagents',
    ...(installedVersion(CORE.name)?.startsWith('0.3.') ? ['@langchain/core/runnables'] : []),
  ],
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
      const installing = hooks.install(isOpaque);
      // Executors are hooked where LangChain is or may yet be loaded, and in turn, since Jest cannot link two imports at once.
      return (langChain.wasTried || isOpaque) && executorPeers.length > 0 ? hookExecutorsAfter(installing) : installing;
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
  readResult: (value) => (isGraphState(value) ? graphOutcome(value) : executorOutcome(value)),
  readChunks: (chunks, { results }) =>
    isEventStream(chunks)
      ? eventsOutcome(chunks, results.state)
      : (executorOutcome(chunks.at(-1)) ?? streamOutcome(chunks)),
};

async function hookExecutorsAfter(installing: Promise<void> | undefined): Promise<void> {
  await installing;
  for (const peer of executorPeers) await peer.hook();
}
