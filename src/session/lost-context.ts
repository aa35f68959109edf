import { AsyncResource } from 'node:async_hooks';
import { maskPath } from '../trace/credentials.ts';
import { UNNAMED } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { agentsFitting } from './agent-names.ts';
import type { AgentCall } from './options.ts';
import { holdsTask, isLost, isWaiting, namesAgent, refuseUnowned, scopeWithin } from './owners.ts';
import type { ModelRequest } from './replayer.ts';
import { activeScope, type Scope, scopes } from './scope.ts';
import type { Session } from './session.ts';
import { cutOffRuns, perSession, runsInProgress } from './session.ts';

// A run follows its team through AsyncLocalStorage. A server or a queue may start work with no context, or with that of
// an earlier job. Model work without a run of its own belongs to a run in progress, and these functions find which.

/** An agent that is about to start, or a model request. */
export interface ModelWork {
  agent?: string;
  input: unknown;
  /** For the `agents` option, where the work has no name. */
  describe?(): AgentCall;
  request?: ModelRequest;
}

/** The scope that model work must take in place of its own, if any. Throws where no one run can own it. */
export function adoptingScope(identify: () => ModelWork | undefined): Scope | undefined {
  const scope = scopes.getStore();
  const [cutOff] = cutOffRuns;
  if (runsInProgress.size === 0) return !scope && cutOff && identify() ? { session: cutOff } : undefined;
  if (!isLost(scope) && !scope?.call?.subAgents.some(({ isOpen }) => !isOpen)) return undefined;
  const work = identify();
  if (!work) return undefined;
  const owner = !scope
    ? ownerAmong([...runsInProgress], work)
    : scope.session.hasEnded
      ? heirOf(scope.session, work)
      : ownerOfQueuedJob(scope, work);
  if (!owner) return undefined;
  owner.losesContext = true;
  const adopted = scopeWithin(owner, subjectOf(work), work.input);
  if (!scope || scope.session.hasEnded) adoptedIn(owner).latest = adopted;
  return adopted;
}

const adoptedIn = perSession('adopted-work', (): { latest?: Scope } => ({}));

/** The scope for a tool that the app's code calls. A loop that has lost its context runs its tools without it too. */
export function scopeForTool(name: string): Scope | undefined {
  const scope = scopes.getStore();
  if (scope && !scope.session.hasEnded) return activeScope();
  const owners = [...runsInProgress].filter((run) => adoptedIn(run).latest && run.recorder.toolNames().has(name));
  if (owners.length > 1) refuseUnowned(owners, `The tool ${printName(name)}`, 'several runs');
  return owners[0] ? adoptedIn(owners[0]).latest : activeScope();
}

/** The only run, or else the only one whose script or cassette can own the work. */
function ownerAmong(sessions: Session[], work: ModelWork): Session | undefined {
  if (sessions.length === 1) return sessions[0];
  const able = sessions.filter((session) => canOwn(session, work));
  const owners = able.length > 1 && able.some(isWaiting) ? able.filter(isWaiting) : able;
  const guarded = sessions.filter(({ isOffline, stubs }) => isOffline || stubs.areInForce);
  noteUnowned(sessions.filter(mayCallModels), work, owners[0]);
  if (owners.length === 1 || guarded.length === 0) return owners[0];
  return refuseUnowned(owners.length > 0 ? owners : guarded, subjectOf(work), 'several runs');
}

/**
 * For work in the context of a run that has ended. It is that run's late work, or else the job of a server or queue which
 * that run started. Only a script or a cassette that expects the work can tell.
 */
function heirOf(ended: Session, work: ModelWork): Session | undefined {
  const waiting = [...runsInProgress].filter(isWaiting);
  const heirs = waiting.filter(
    (session) => (session.replayer?.mayRecord && waiting.length === 1) || canOwn(session, work, hasEntryFor),
  );
  if (heirs.length > 1) refuseUnowned(heirs, subjectOf(work), 'several runs');
  noteUnowned(waiting.filter(mayCallModels), work, heirs[0]);
  const offline = waiting.filter(({ isOffline }) => isOffline);
  if (heirs.length === 0 && !ended.isOffline && offline.length > 0)
    refuseUnowned(offline, subjectOf(work), 'this run or one that has ended');
  return heirs[0];
}

/** A queued job may inherit the previous job's context, so match it by agent name, or by the cassette that holds it. */
function ownerOfQueuedJob(scope: Scope, work: ModelWork): Session | undefined {
  const { agent, input, request } = work;
  if (!isLost(scope) && (agent === undefined || scope.session.replies?.covers(agent) !== false)) return undefined;
  // A call may start an agent on its own task, and not wait for it.
  if (!request && scope.call && holdsTask(scope.call, input)) return undefined;
  const owners = [...runsInProgress]
    .filter(isWaiting)
    .filter((session) => (request ? session.replayer?.holds(request) : namesAgent(session, agent ?? UNNAMED)));
  return owners.length > 1 ? refuseUnowned(owners, subjectOf(work), 'several runs') : owners[0];
}

/** Until the work makes a request, any cassette may hold it. */
function canOwn(session: Session, { agent, describe, request }: ModelWork, hasTurns = covers): boolean {
  if (session.replayer) return !request || session.replayer.holds(request);
  if (agent !== undefined) return hasTurns(session, agent);
  const named = describe ? agentsFitting(session, describe) : [...Object.keys(session.options.agents ?? {}), UNNAMED];
  return (named.length > 0 ? named : [UNNAMED]).some((name) => hasTurns(session, name));
}

function covers({ replies }: Session, agent: string): boolean {
  return replies?.covers(agent) === true;
}

function hasEntryFor({ replies }: Session, agent: string): boolean {
  return replies?.names(agent) === true;
}

function mayCallModels({ replies, replayer }: Session): boolean {
  return !replies && replayer?.mayRecord !== false;
}

/** Work that a live run cannot claim may still have been that run's. */
function noteUnowned(sessions: Session[], work: ModelWork, owner: Session | undefined): void {
  for (const session of sessions)
    if (session !== owner)
      session.recorder.noteUnobserved(
        `${subjectOf(work)} started outside this run's async context, as through a server or a queue, and may belong to another run.`,
      );
}

function subjectOf({ agent, request }: ModelWork): string {
  return request ? `A model request to ${maskPath(request.url.pathname)}` : agent ? printName(agent) : 'A model call';
}

/**
 * Makes a job run in the present async context, whoever starts it. It keeps the whole context, since LangChain passes
 * a run's signal in one of its own. While no run is in progress, the job stays as it is.
 */
export function keepContext(job: (...args: unknown[]) => unknown): typeof job {
  return sessionsAtWork().length > 0 ? AsyncResource.bind(job) : job;
}

/** The run that the current code is in, and all others that are in progress. */
export function sessionsAtWork(): Session[] {
  const current = scopes.getStore()?.session;
  return [...new Set([...(current ? [current] : []), ...runsInProgress])];
}

/** The run that the current code is in. For code without one, a run in progress, and an offline one if there is any. */
export function likelySession(): Session | undefined {
  const scope = scopes.getStore();
  if (scope && !(scope.session.hasEnded && isLost(scope))) return scope.session;
  const sessions = [...runsInProgress, ...(scope ? [scope.session] : runsInProgress.size > 0 ? [] : cutOffRuns)];
  return sessions.find(({ isOffline }) => isOffline) ?? sessions[0];
}
