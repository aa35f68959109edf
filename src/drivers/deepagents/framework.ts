import { adoptingScope } from '../../session/lost-context.ts';
import { scopes } from '../../session/scope.ts';
import { ownerOf } from '../../support/intercept.ts';
import { loadPeer } from '../../support/peer.ts';
import { shared } from '../../support/shared.ts';
import { type DeepAgent, nameOf } from './agent.ts';
import { DEEP_AGENTS } from './private-api.ts';

type Entry = (agent: DeepAgent, messages: unknown, context: object, config: unknown) => unknown;

interface Framework {
  Agent: { prototype: object };
  generate: Entry;
  execute: Entry;
  swarm: Entry;
}

const state = shared('deepagents', () => ({
  hooked: new WeakSet<object>(),
  owners: new WeakMap<object, DeepAgent>(),
  lacksHook: false,
  loading: undefined as Promise<Framework> | undefined,
}));

export function loadFramework(): Promise<Framework> {
  state.loading ??= loadPeer<Framework>(DEEP_AGENTS.name).then((framework) => {
    state.lacksHook = !hookAgents(framework.Agent.prototype);
    return framework;
  });
  return state.loading;
}

/**
 * At each step the framework passes `agent.toolsNames`, a new array, to the AI SDK as `activeTools`, and the SDK
 * shows that same array to its listeners. So the array's identity tells which agent takes the step.
 */
export function hookAgents(agent: object): boolean {
  const owner = ownerOf(agent, 'toolsNames');
  if (owner && state.hooked.has(owner)) return true;
  const original = owner && Object.getOwnPropertyDescriptor(owner, 'toolsNames')?.get;
  if (!owner || !original) return false;
  state.hooked.add(owner);
  Object.defineProperty(owner, 'toolsNames', {
    get(this: DeepAgent): string[] {
      const names: string[] = original.call(this);
      // The framework reads this just before it calls the SDK, and after an await, so its caller keeps its own scope.
      const scope = adoptingScope(() => ({ agent: nameOf(this), input: undefined }));
      if (scope) scopes.enterWith(scope);
      if (scopes.getStore()) state.owners.set(names, this);
      return names;
    },
  });
  return true;
}

export function agentBehind(activeTools: string[] | undefined): DeepAgent | undefined {
  // Without the hook, any call that lists its active tools could be an agent's.
  if (activeTools && state.lacksHook) DEEP_AGENTS.missing('toolsNames');
  return activeTools && state.owners.get(activeTools);
}
