import { UsageError } from '../input/usage-error.ts';
import { shared } from '../run/shared.ts';
import { hookSdkAgents } from './ai-sdk/agent.ts';
import { integration, watchAiSdk } from './ai-sdk/telemetry.ts';
import { deepAgentsDialect } from './deepagents/dialect.ts';
import { langChain } from './langchain/hooks.ts';
import { fileOf, Peer } from './load.ts';
import { openAiAgents } from './openai/hooks.ts';

let listeners: object | undefined;

export function sdkListeners(): object {
  listeners ??= shared('ai-sdk-telemetry', () => integration(deepAgentsDialect));
  return listeners;
}

const aiSdk = new Peer<{ ToolLoopAgent?: { prototype: object } }>('ai', ({ ToolLoopAgent }) => {
  if (ToolLoopAgent) hookSdkAgents(ToolLoopAgent.prototype, sdkListeners);
});

/** These take a second to load. Each leaves a `mark` on `globalThis` when the app loads it. */
const HEAVY = [
  {
    peer: langChain,
    packages: ['@langchain/langgraph', 'langchain', 'deepagents'],
    mark: Symbol.for('ls:tracing_async_local_storage'),
  },
  { peer: openAiAgents, packages: ['@openai/agents'], mark: Symbol.for('openai.agents.core.traceProvider') },
];
let installed: typeof HEAVY | undefined;

/**
 * Makes every framework visible, since any team may call an agent of any other. A team that is `opaque`, such as a
 * function, may import its framework only once it runs, so for it every installed one is loaded.
 */
export async function installHooks(opaque: boolean): Promise<void> {
  watchAiSdk(sdkListeners());
  if (!aiSdk.isHooked) await aiSdk.hook();
  if (opaque) installed ??= HEAVY.filter(({ packages }) => packages.some(fileOf));
  for (const framework of HEAVY) {
    const isWanted = framework.mark in globalThis || installed?.includes(framework);
    if (isWanted && !framework.peer.isHooked) await framework.peer.hook();
  }
}

/** Throws if a framework came too late for its hooks, since its agents would be missing from the trace. */
export function checkLateImports(): void {
  const late = HEAVY.find(({ peer, mark }) => !peer.wasTried && mark in globalThis);
  if (!late) return;
  throw new UsageError(
    `${late.packages[0]} was first imported during the run, too late to trace its agents. Import it at the top of the test file.`,
  );
}
