import { AsyncResource } from 'node:async_hooks';
import { maskPath } from '../trace/credentials.ts';
import { printName } from '../trace/print.ts';
import { waiting } from './call-recorder.ts';
import { holdsTask, isLost, namesAgent, ownerAmong } from './owners.ts';
import type { ModelRequest } from './replayer.ts';
import { type Scope, scopes } from './scope.ts';
import type { Session } from './session.ts';

// A run follows its team through AsyncLocalStorage. A queue or a rate limiter may start a job with no context, or with
// that of an earlier job. These functions find the run, and the call, that such a job belongs to.

/** The scope of the waiting run whose script names an agent, if that agent starts without its own. */
export function adoptingScope(identify: () => [name: string | undefined, input: unknown]): Scope | undefined {
  const scope = scopes.getStore();
  if (waiting.size === 0 || !(isLost(scope) || scope?.call?.subAgents.some(({ isOpen }) => !isOpen))) return undefined;
  const [agent, input] = identify();
  // A queued job may inherit the previous job's context, so match it by agent name.
  if (agent === undefined || (!isLost(scope) && scope?.session.replies?.covers(agent) !== false)) return undefined;
  // A call may start an agent on its own task, and not wait for it.
  if (scope?.call && !scope.session.hasEnded && holdsTask(scope.call, input)) return undefined;
  return ownerAmong((session) => namesAgent(session, agent), printName(agent), input);
}

/** The scope for a model request: its own, or else that of the waiting run whose cassette holds it. */
export function scopeForRequest(request: ModelRequest): Scope | undefined {
  const scope = scopes.getStore();
  if (!isLost(scope)) return scope;
  const subject = `A model request to ${maskPath(request.url.pathname)}`;
  return ownerAmong(({ replayer }) => replayer?.holds(request) === true, subject, request.body) ?? scope;
}

/**
 * Makes a job run in the present async context, whoever starts it. It keeps the whole context, since LangChain passes
 * a run's signal in one of its own. While no run waits, the job stays as it is.
 */
export function keepContext(job: (...args: unknown[]) => unknown): typeof job {
  return waiting.size > 0 || scopes.getStore() ? AsyncResource.bind(job) : job;
}

/** The run that the current code is in, and all that wait for the app's own code. */
export function sessionsAtWork(): Session[] {
  const current = scopes.getStore()?.session;
  return [...new Set([...(current ? [current] : []), ...waiting.keys()])];
}

/** Whether any run could own a request that has no scope. */
export function isAnyRunReplaying(): boolean {
  return [...waiting.keys()].some(({ replayer }) => replayer);
}
