import { activeScope, scopes } from '../../run/scope.ts';
import { intercept } from '../intercept.ts';
import { Peer } from '../load.ts';
import { hookGraphs } from './graphs.ts';
import { hookModels, MODEL_HOOK } from './model-gate.ts';
import { isGraph } from './shape.ts';
import { hookTools } from './tool-gate.ts';
import { type Classes, SUPPORTED } from './types.ts';

export interface Runnables {
  Runnable: abstract new () => object;
}

interface Manager {
  handlers: { name: string }[];
  removeHandler(handler: object): void;
}

type Modules = Classes & { StructuredTool: { prototype: object }; CallbackManager: object };

const MODULES = ['language_models/chat_models', 'messages', 'outputs', 'tools', 'callbacks/manager'];

/** Only @langchain/core is loaded: every LangChain package shares it, and LangGraph may be out of our reach. */
export const langChain: Peer<Runnables> = new Peer('@langchain/core/runnables', async ({ Runnable }, load) => {
  const core = {} as Modules;
  // In turn, because Jest cannot link modules that two imports share at once.
  for (const name of MODULES) Object.assign(core, await load<object>(`@langchain/core/${name}`));
  const isSupported = MODEL_HOOK in core.BaseChatModel.prototype && 'call' in core.StructuredTool.prototype;
  for (const method of ['stream', 'transform']) {
    intercept(Runnable.prototype, method, (proceed, args, self) => {
      const scope = isGraph(self) ? activeScope() : undefined;
      if (scope && !isSupported)
        scope.session.refuse(`This version of @langchain/core lacks the hooks that we trace by. ${SUPPORTED}.`);
      if (scope && isGraph(self)) hookGraphs(self, scope);
      return proceed(...args);
    });
  }
  hookModels(core);
  hookTools(core.StructuredTool.prototype);
  keepTracesHome(core.CallbackManager);
});

/** A variable such as LANGSMITH_TRACING adds a tracer to every call. A scripted run has none. */
function keepTracesHome(managers: object): void {
  intercept(managers, '_configureSync', (proceed, args) => {
    const manager = proceed(...args) as Manager | undefined;
    if (!manager || !scopes.getStore()?.session.script) return manager;
    for (const tracer of manager.handlers.filter(({ name }) => name === 'langchain_tracer'))
      manager.removeHandler(tracer);
    return manager;
  });
}
