import { fileOf, Peer } from '../support/peer.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { hookSdkAgents } from './ai-sdk/agent.ts';
import { integration, registerWith, watchAiSdk } from './ai-sdk/telemetry.ts';
import { deepAgentsDialect } from './deepagents/dialect.ts';
import { langChain } from './langchain/hooks.ts';
import { CORE } from './langchain/needs.ts';
import { openAiAgents } from './openai/hooks.ts';
import { OPENAI_AGENTS } from './openai/needs.ts';

let listeners: object | undefined;

export function sdkListeners(): object {
  listeners ??= shared('ai-sdk-telemetry', () => integration(deepAgentsDialect));
  return listeners;
}

const aiSdk = new Peer<Record<string, unknown>>('ai', (sdk) => {
  registerWith(sdk, sdkListeners());
  if ('ToolLoopAgent' in sdk) hookSdkAgents((sdk.ToolLoopAgent as { prototype: object }).prototype, sdkListeners);
});

/** These take a second to load. Each leaves a `mark` on `globalThis` when the app loads it. */
const HEAVY = [
  {
    peer: langChain,
    needs: CORE,
    packages: ['@langchain/langgraph', 'langchain', 'deepagents'],
    mark: Symbol.for('ls:tracing_async_local_storage'),
  },
  {
    peer: openAiAgents,
    needs: OPENAI_AGENTS,
    packages: ['@openai/agents'],
    mark: Symbol.for('openai.agents.core.traceProvider'),
  },
];
let installed: typeof HEAVY | undefined;
/** Another release may leave another mark, so these are loaded without waiting for one. */
let untested: typeof HEAVY | undefined;

/**
 * Makes every framework visible, since any team may call an agent of any other. A team that is `opaque`, such as a
 * function, may import its framework only once it runs, so for it every installed one is loaded.
 */
export async function installHooks(opaque: boolean): Promise<void> {
  if (!aiSdk.isHooked) await aiSdk.hook();
  watchAiSdk(sdkListeners());
  if (opaque) installed ??= HEAVY.filter(({ packages }) => packages.some(fileOf));
  untested ??= HEAVY.filter(({ needs }) => needs.isUntested);
  for (const framework of HEAVY) {
    const isWanted = framework.mark in globalThis || installed?.includes(framework) || untested.includes(framework);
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
