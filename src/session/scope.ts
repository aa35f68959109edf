import { AsyncLocalStorage } from 'node:async_hooks';
import type { AvailableCalls } from '../script/types.ts';
import { shared } from '../support/shared.ts';
import type { CallScope } from './call-recorder.ts';
import type { Ending } from './seal.ts';
import type { Session, SessionResult } from './session.ts';
import type { StepRecorder } from './step-recorder.ts';

/** Where in which run the current code is. Without a scope, every hook passes straight through. */
export interface Scope extends CallScope {
  /**
   * The state of whichever driver is innermost here, such as its invocation or its graph's node. Each driver knows its
   * own by a brand. A tool call starts without one.
   */
  frame?: object;
  /** Set inside the app's own model, while it answers a step. */
  modelCall?: ModelCallScope;
  /** Set where a real model may be called next, for a driver that cannot get between the framework and the model. */
  nextModelCall?: ModelCallScope;
  /** Set while we send a request on to the network, so that our own hooks let it pass. */
  isForwarding?: true;
}

/** The step that a model is answering. `available` gives what its agent can call, from the tools that a request lists. */
export interface ModelCallScope {
  step: StepRecorder;
  available(tools: string[]): AvailableCalls;
  /** Gets the reply as it was read from the wire, for a driver that sees it nowhere else. */
  onReply?(reply: object): void;
}

export function modelCallIn({ modelCall, nextModelCall }: Scope): ModelCallScope | undefined {
  return modelCall ?? (nextModelCall?.step.span.status === 'ok' ? undefined : nextModelCall);
}

export const scopes: AsyncLocalStorage<Scope> = shared('scopes', () => new AsyncLocalStorage<Scope>());

/** The scope in which a hook must act. Inside a model there is none: a model that wraps another is still one step. */
export function activeScope(): Scope | undefined {
  const scope = scopes.getStore();
  return scope?.modelCall ? undefined : scope;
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

/** Runs a session's work, in the scope that makes all hooks record into that session. */
export function runInScope(session: Session, work: () => Promise<Ending>): Promise<SessionResult> {
  return session.run(() => scopes.run({ session }, work));
}
