import { AsyncLocalStorage } from 'node:async_hooks';
import type { Offer } from '../script/types.ts';
import { shared } from '../support/shared.ts';
import type { CallRecorder } from './call-recorder.ts';
import type { Parent } from './parent.ts';
import type { Session } from './session.ts';
import type { StepRecorder } from './step-recorder.ts';

/** Where in which run the current code is. Without a scope, every hook passes straight through. */
export interface Scope {
  session: Session;
  /** An agent that starts here is a sub-agent of this. */
  parent?: Parent;
  /** The tool call that is running. */
  call?: CallRecorder;
  /** A driver's own note of what is running here. It ends at the next tool call. */
  frame?: object;
  /** Set inside a real model. */
  asking?: Asking;
  /** Set where a real model may be called next, for a driver that cannot get between the framework and the model. */
  mayAsk?: Asking;
  /** We have let this request go to the network. */
  isForwarding?: true;
}

/** The step that a model is answering, and what its agent can call given the tools that the request lists. */
export interface Asking {
  step: StepRecorder;
  offer(tools: string[]): Offer;
}

export function askingIn({ asking, mayAsk }: Scope): Asking | undefined {
  return asking ?? (mayAsk?.step.span.status === 'ok' ? undefined : mayAsk);
}

export const scopes: AsyncLocalStorage<Scope> = shared('scopes', () => new AsyncLocalStorage<Scope>());

/** The scope in which a hook must act. Inside a model there is none: a model that wraps another is still one step. */
export function activeScope(): Scope | undefined {
  const scope = scopes.getStore();
  return scope?.asking ? undefined : scope;
}

/** Makes each pull run in `scope`. A generator's body otherwise runs in the scope of whoever asks for its next value. */
export function iterateIn<Item>(scope: Scope, items: AsyncIterable<Item>): AsyncIterable<Item> {
  const iterator = items[Symbol.asyncIterator]();
  const scoped: AsyncIterator<Item> = {
    next: () => scopes.run(scope, () => iterator.next()),
    return: async (value) => (await scopes.run(scope, () => iterator.return?.(value))) ?? { done: true, value },
  };
  return { [Symbol.asyncIterator]: () => scoped };
}
