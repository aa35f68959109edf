import type { CallbackManager } from '@langchain/core/callbacks/manager';
import type { ModelWork } from '../../session/can-own.ts';
import { keepContext } from '../../session/lost-context.ts';
import { activeScope, scopes } from '../../session/scope.ts';
import { type Interceptor, intercept } from '../../support/intercept.ts';
import { type Loader, Peer } from '../../support/peer.ts';
import { isObject } from '../../trace/values.ts';
import { interceptAgentStart } from '../kit/agent-start.ts';
import { isInUntracedGraph } from './graph/graph-run.ts';
import { hookGraphs } from './graph/hooks.ts';
import { isGraph, shapeOf } from './graph/shape.ts';
import { lastHumanText } from './model/messages.ts';
import { hookModels } from './model/model-gate.ts';
import { watchOutputParsers } from './model/reply.ts';
import { asHookedCopy, watchOtherCopies } from './other-copies.ts';
import { CORE } from './private-api.ts';
import { gateRunnableTool, hookTools } from './tools/tool-gate.ts';
import type { Classes, Config } from './types.ts';

export type Runnables = typeof import('@langchain/core/runnables');
type Modules = Classes &
  typeof import('@langchain/core/tools') &
  typeof import('@langchain/core/output_parsers') &
  typeof import('@langchain/core/callbacks/manager') &
  typeof import('@langchain/core/utils/async_caller');

const MODULES = [
  'language_models/chat_models',
  'messages',
  'outputs',
  'output_parsers',
  'tools',
  'callbacks/manager',
  'utils/async_caller',
].map((name) => `@langchain/core/${name}`);
/** The oldest versions lack this module. */
const FUNCTIONS = '@langchain/core/utils/function_calling';

/** Only @langchain/core is loaded: every LangChain package shares it, and LangGraph may be out of our reach. */
export const langChain: Peer<Runnables> = new Peer('@langchain/core/runnables', hookCore, [...MODULES, FUNCTIONS]);

function hookCore({ Runnable, RunnableToolLike }: Runnables, load: Loader): void {
  const core: Modules = Object.assign({}, ...MODULES.map(load), optional(load, FUNCTIONS));
  const models = core.BaseChatModel.prototype;
  // Every graph and model starts in one of the public methods below, so a missing member stops only a run that needs it.
  const onStart: Interceptor = (proceed, args, self) => {
    if (!activeScope()) return proceed(...args);
    CORE.require(models, '_separateRunnableConfigFromCallOptionsCompat', '_streamResponseChunks');
    if (Object.hasOwn(models, 'streamEvents')) CORE.require(models, '_streamChatModelEvents');
    CORE.require(core.CallbackManager, '_configureSync');
    if (isGraph(self)) hookGraphs(self);
    return proceed(...args);
  };
  for (const method of ['stream', 'transform']) interceptAgentStart(Runnable.prototype, method, identify, onStart);
  for (const method of ['invoke', 'streamEvents'])
    if (Object.hasOwn(models, method)) interceptAgentStart(models, method, identify, onStart);
  hookModels(core);
  watchOutputParsers(core.BaseLLMOutputParser.prototype);
  hookRequestQueues(core.AsyncCaller.prototype);
  hookTools(core.StructuredTool.prototype, core);
  if (RunnableToolLike) gateRunnableTool(RunnableToolLike.prototype, core);
  disableVendorTracing(core.CallbackManager);
  watchOtherCopies(true);
}

function optional(load: Loader, name: string): object {
  try {
    return load(name);
  } catch {
    return {};
  }
}

/** A model with `maxConcurrency` queues its requests in a copy of p-queue that only @langchain/core can reach. */
function hookRequestQueues(callers: object): void {
  for (const [index, method] of ['call', 'callWithOptions'].entries()) {
    intercept<{ maxConcurrency?: number }>(callers, method, (proceed, args, { maxConcurrency }) =>
      proceed(...(Number.isFinite(maxConcurrency) ? args.with(index, keepContext(args[index])) : args)),
    );
  }
}

/** An agent goes by its name, and any other graph by its first node. */
function identify(runnable: unknown, [input, config]: unknown[]): ModelWork | undefined {
  if (isObject(runnable) && '_generate' in runnable) return { input };
  if (!isGraph(runnable) || isInUntracedGraph(config as Config | undefined)) return undefined;
  const { isAgent, name, agents } = shapeOf(runnable);
  return { agent: isAgent ? name : agents[0], input: lastHumanText(input) };
}

/** A variable such as LANGSMITH_TRACING adds a tracer to every call. A scripted run has none. */
function disableVendorTracing(managers: object): void {
  intercept(managers, '_configureSync', (proceed, args) => {
    const manager = asHookedCopy(() => proceed(...args)) as CallbackManager | undefined;
    if (!manager || !scopes.getStore()?.session.replies) return manager;
    for (const handler of manager.handlers)
      if (handler.name === 'langchain_tracer' || handler.constructor.name === 'LangChainTracer')
        manager.removeHandler(handler);
    return manager;
  });
}
