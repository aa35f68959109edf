import { AsyncLocalStorage } from 'node:async_hooks';
import type { CallRecorder } from './call-recorder.ts';
import type { Session } from './session.ts';
import { shared } from './shared.ts';

/** Where in which run the current code is. Without a scope, every hook passes straight through. */
export interface Scope {
  session: Session;
  /** The tool call that is running. An agent that starts here is its sub-agent. */
  call?: CallRecorder;
  /** A driver's own note of what is running here. It ends at the next tool call. */
  frame?: object;
}

export const scopes: AsyncLocalStorage<Scope> = shared('scopes', () => new AsyncLocalStorage<Scope>());
