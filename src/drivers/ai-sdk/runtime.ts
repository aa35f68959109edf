import { AI_SDK_LOAD_KEY, watchAiSdk } from '../../patches/object-prototype.ts';
import type { Session } from '../../session/session.ts';
import { Peer } from '../../support/peer.ts';
import { required } from '../../support/required.ts';
import type { Outcome, Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import type { Conversation } from '../kit/prompt.ts';
import { hookSdkAgents, keepSpyWorking } from './agent.ts';
import { checkUntestedRelease, hookCallOptions, seenCalls } from './call-options.ts';
import { readAgentResult, sendTurn } from './conversation.ts';
import { watchOutputErrors } from './output-errors.ts';
import { AI } from './private-api.ts';
import { isSdkResult, readSdkResult } from './results.ts';
import { putListenersFirst, registerListeners } from './telemetry.ts';
import type { ModelMessage, SdkAgent } from './types.ts';

const sdk = new Peer<Record<string, unknown>>('ai', (exports) => {
  const hasListeners = registerListeners(exports);
  putListenersFirst();
  hookCallOptions();
  watchOutputErrors(exports);
  if (hasListeners && AI.isUntested) checkUntestedRelease(exports);
  if (!('ToolLoopAgent' in exports)) return;
  const { prototype } = exports.ToolLoopAgent as { prototype: object };
  // Under `vi.mock`, we still import the real class, but its prototype's `constructor` is the spy.
  const { mock } = prototype.constructor as { mock?: { instances: object[] } };
  // Where the class is a spy, the agents that exist already have methods of their own.
  for (const agent of [prototype, ...(mock?.instances ?? [])]) hookSdkAgents(agent);
  if (mock) keepSpyWorking(prototype);
});

let hasGateway: boolean | undefined;

const hooks: LazyHooks<Record<string, unknown>> = new LazyHooks(sdk, AI, {
  packages: [AI.name],
  // The SDK sets nothing global, but each build loads this CommonJS package. After one look, `loadKey` tells.
  isLoaded() {
    hasGateway ??= Object.keys(required().cache).some((file) => /@vercel[\\/]oidc[\\/]/.test(file));
    return hasGateway || seenCalls.hasAgent;
  },
  loadKey: AI_SDK_LOAD_KEY,
  entries: ['generate', 'stream'],
});

function install(): Promise<void> | undefined {
  // The getters need nothing of the SDK, so a bare call is traced however soon after the import it comes.
  watchAiSdk(hookCallOptions);
  putListenersFirst();
  return hooks.install(true);
}

export const runtime: Runtime<SdkAgent, Conversation | null> = {
  canApprove: true,
  canStream: () => true,
  hooks: { install, catchUp: () => hooks.catchUp(), checkInstalled: () => hooks.checkInstalled() },
  prepare(agent) {
    hookCallOptions();
    // The driver has matched ai 5's agent, which makes a bare call.
    if (!('version' in agent || 'prepareCall' in agent)) return;
    if (!('prepareCall' in agent))
      AI.mismatch(
        'This agent has no prepareCall(), as a ToolLoopAgent does. Run any other through a function: (prompt) => agent.generate({ prompt }).',
      );
    hookSdkAgents(agent);
  },
  start: (agent, prompt, session) =>
    sendTurn(prompt, session, 'the AI SDK', (messages) => send(agent, messages, session)),
  readResult: (value, session) => (isSdkResult(value) ? readSdkResult(value, session) : undefined),
  hidesCause: ({ name }) => name === 'AI_NoOutputGeneratedError',
};

async function send(agent: SdkAgent, messages: ModelMessage[], session: Session): Promise<Outcome> {
  const result = await agent[session.options.mode === 'stream' ? 'stream' : 'generate']({
    messages,
    abortSignal: session.signal,
    ...(messages.some(({ role }) => role === 'system') && { allowSystemInMessages: true }),
    // `streamText` would print the error that the run reports.
    onError() {},
    ...(session.options.context !== undefined && contextOptions(agent, session.context)),
  });
  return readAgentResult(result, session);
}

/** Each version has its own name for the context, and ignores the other's. */
function contextOptions({ settings, tools = {} }: SdkAgent, context: object): object {
  const wanting = Object.keys(tools).filter((name) => tools[name]?.contextSchema);
  return {
    experimental_context: context,
    runtimeContext: context,
    toolsContext: { ...Object.fromEntries(wanting.map((name) => [name, context])), ...settings?.toolsContext },
    ...(settings?.callOptionsSchema !== undefined && { options: context }),
  };
}
