import { AsyncResource } from 'node:async_hooks';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { UNNAMED } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { textsIn } from '../trace/sent-text.ts';
import type { BranchRecorder } from './branch-recorder.ts';
import type { CallRecorder } from './call-recorder.ts';
import type { ModelRequest } from './replayer.ts';
import type { Scope } from './scope.ts';
import { scopes } from './scope.ts';
import type { Session } from './session.ts';

// A run follows its team through AsyncLocalStorage. A queue or a rate limiter may start a job with no context, or with
// that of an earlier job. These functions find the run, and the call, that such a job belongs to.

const ADVICE =
  'A queue or a rate limiter has probably lost its async context. Wrap each job in AsyncResource.bind(), stub the tool that queues it, or run these tests one at a time.';

/** The scopes in which runs wait for the app's own code: a tool's body, a graph's node or a function team. */
const waiting = shared('waiting-scopes', () => new Map<Session, Set<Scope>>());

/** Notes that the app's own code is at work in `scope`, until the returned function is called or the run ends. */
export function waitIn(scope: Scope): () => void {
  const { session } = scope;
  if (session.hasEnded) return () => {};
  const open = waiting.get(session) ?? new Set();
  if (!waiting.has(session)) session.onSeal('release', () => waiting.delete(session));
  waiting.set(session, open.add(scope));
  return () => open.delete(scope);
}

/** The scope of the waiting run whose script names an agent, if that agent starts without its own. */
export function adoptingScope(identify: () => [name: string | undefined, input: unknown]): Scope | undefined {
  const scope = scopes.getStore();
  if (waiting.size === 0 || !(isLost(scope) || scope?.call?.hasEndedSubAgent)) return undefined;
  const [agent, input] = identify();
  // A queue starts the next job as the last one ends, a moment before that job's call does. Only its name can tell then.
  if (agent === undefined || (!isLost(scope) && scope?.session.replies?.covers(agent) !== false)) return undefined;
  // A call may start an agent on its own task, and not wait for it.
  if (scope?.call && !scope.session.hasEnded && holdsTask(scope.call, input)) return undefined;
  return ownerAmong((session) => namesAgent(session, agent), printName(agent), input);
}

/** The scope for a model request: its own, or else that of the waiting run whose cassette holds it. */
export function scopeForRequest(request: ModelRequest): Scope | undefined {
  const scope = scopes.getStore();
  if (!isLost(scope)) return scope;
  const subject = `A model request to ${request.url.pathname}`;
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
  const own = scopes.getStore()?.session;
  return [...new Set([...(own ? [own] : []), ...waiting.keys()])];
}

/** Whether any run could own a request that has no scope. */
export function isAnyRunReplaying(): boolean {
  return [...waiting.keys()].some(({ replayer }) => replayer);
}

/**
 * Checks a sub-agent that is about to call its model. If the call above it has finished, either that call did not wait
 * for it, or it is another call's job. Moves it to that call, or stops the runs that cannot tell.
 */
export function checkParent(branch: BranchRecorder, agent: string): void {
  const { session, call: finished } = branch;
  if (!finished || session.hasEnded || !isLost(finished.scope)) return;
  const isSameTool = ({ call: other }: Scope): boolean => other?.span.name === finished.span.name;
  const followsAnother = finished.isAfterAnother(branch);
  const rivals = [...waiting.keys()].filter((other) => {
    const idle = other === session ? [] : idleScopes(other);
    return idle.length > 0 && (namesAgent(other, agent) || (followsAnother && idle.some(isSameTool)));
  });
  if (rivals.length > 0) refuse([session, ...rivals], printName(agent), 'several runs');

  const calls = idleScopes(session).filter((scope) => scope.call && (followsAnother || isSameTool(scope)));
  if (calls.length === 0 || (!followsAnother && holdsTask(finished, branch.input))) return;
  finished.moveSubAgent(branch, scopeAmong(calls, printName(agent), branch.input).call as CallRecorder);
}

/** Late work of a run that was cut off is not lost: it must stay refused. */
function isLost(scope: Scope | undefined): boolean {
  if (!scope) return true;
  const { session, call } = scope;
  return session.hasEnded ? !session.signal.aborted : call?.span.status === 'ok' || call?.span.status === 'error';
}

function namesAgent({ replies }: Session, agent: string): boolean {
  return agent !== UNNAMED && replies?.names(agent) === true;
}

function ownerAmong(canOwn: (session: Session) => boolean, subject: string, input: unknown): Scope | undefined {
  const owners = [...waiting].filter(([session, open]) => open.size > 0 && canOwn(session));
  const sessions = owners.map(([session]) => session);
  if (owners.length > 1) refuse(sessions, subject, 'several runs');
  const [session, open] = owners[0] ?? [];
  if (!session || !open) return undefined;
  const idle = idleScopes(session);
  // A call's body is within a node or a function, so the innermost of these are the calls.
  const innermost = [idle.filter(({ call }) => call), idle.filter(({ parent }) => parent), idle, [...open]];
  return scopeAmong(innermost.find((group) => group.length > 0) as Scope[], subject, input);
}

/** The scopes in which a run waits although no sub-agent is at work there. */
function idleScopes(session: Session): Scope[] {
  return [...(waiting.get(session) ?? [])].filter(({ call }) => !call?.hasOpenSubAgent);
}

/** The one candidate, or the one whose call has this task in its input. */
function scopeAmong(candidates: Scope[], subject: string, input: unknown): Scope {
  const first = candidates[0] as Scope;
  if (candidates.length === 1) return first;
  const [holder, other] = candidates.filter(({ call }) => call && holdsTask(call, input));
  return holder && !other ? holder : refuse([first.session], subject, 'several calls of this run');
}

function holdsTask({ span }: CallRecorder, task: unknown): boolean {
  const tasks = textsIn(task).map(({ content }) => content);
  return textsIn(span.input).some(({ content }) => tasks.includes(content));
}

function refuse(sessions: Session[], subject: string, owners: string): never {
  const error = new UsageError(
    `${subject} started outside any running call, and ${owners} could have started it. ${ADVICE}`,
  );
  for (const session of sessions) session.stop(error);
  throw error;
}
