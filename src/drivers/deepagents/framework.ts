import { UsageError } from '../../input/usage-error.ts';
import { scopes } from '../../run/scope.ts';
import { shared } from '../../run/shared.ts';
import { ownerOf } from '../intercept.ts';
import { loadPeer } from '../load.ts';
import { type DeepAgent, PACKAGE, SUPPORTED } from './agent.ts';

type Entry = (agent: DeepAgent, messages: unknown, context: object, config: unknown) => unknown;

export interface Framework {
  Agent: { prototype: object };
  generate: Entry;
  execute: Entry;
  swarm: Entry;
}

const state = shared('deepagents', () => ({
  hooked: new WeakSet<object>(),
  owners: new WeakMap<object, DeepAgent>(),
  loading: undefined as Promise<Framework> | undefined,
}));

export function loadFramework(): Promise<Framework> {
  state.loading ??= loadPeer<Framework>(PACKAGE).then((framework) => {
    hookAgents(framework.Agent.prototype);
    return framework;
  });
  return state.loading;
}

/**
 * At each step the framework passes `agent.toolsNames`, a new array, to the AI SDK as `activeTools`, and the SDK
 * shows that same array to its listeners. Noting who made each array tells exactly whose step it is.
 */
export function hookAgents(agent: object): void {
  const owner = ownerOf(agent, 'toolsNames');
  if (owner && state.hooked.has(owner)) return;
  const original = owner && Object.getOwnPropertyDescriptor(owner, 'toolsNames')?.get;
  if (!owner || !original)
    throw new UsageError(`This version of ${PACKAGE} has no Agent.toolsNames to trace it by. ${SUPPORTED}.`);
  state.hooked.add(owner);
  Object.defineProperty(owner, 'toolsNames', {
    get(this: DeepAgent): string[] {
      const names: string[] = original.call(this);
      if (scopes.getStore()) state.owners.set(names, this);
      return names;
    },
  });
}

export function agentBehind(activeTools: string[] | undefined): DeepAgent | undefined {
  return activeTools && state.owners.get(activeTools);
}
