// Decides which call of a run owns work that has lost its async context.

import { UsageError } from '../support/usage-error.ts';
import { possibleDelegation } from '../trace/gap-causes.ts';
import { UNNAMED } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { textsIn } from '../trace/sent-text.ts';
import type { BranchRecorder } from './branch-recorder.ts';
import { type CallRecorder, type CallScope, callsAbove, waiting } from './call-recorder.ts';
import type { Session } from './session.ts';

const ADVICE =
  'A server, a queue or a rate limiter has probably lost its async context. Wrap each job in AsyncResource.bind(), stub the tool that queues it, or run these tests one at a time. A model call of the test itself needs a run() of its own.';

/**
 * Checks a sub-agent that is about to call its model. If the call above it has finished, either that call did not wait
 * for it, or it is another call's job. Moves it to that call, or stops the runs that cannot tell.
 */
export function checkParent(branch: BranchRecorder, agent: string): void {
  const { session } = branch;
  const finished = callsAbove(session).get(branch);
  if (!finished || session.hasEnded || !isLost(finished.scope)) return;
  const isSameTool = ({ call: other }: CallScope): boolean => other?.span.name === finished.span.name;
  const followsAnother = finished.subAgents.some((other) => other.branch.end < branch.branch.start);
  const rivals = [...waiting.keys()].filter((other) => {
    const idle = other === session ? [] : idleScopes(other);
    return idle.length > 0 && (namesAgent(other, agent) || (followsAnother && idle.some(isSameTool)));
  });
  if (rivals.length > 0) refuseUnowned([session, ...rivals], printName(agent), 'several runs');

  const calls = idleScopes(session).filter((scope) => scope.call && (followsAnother || isSameTool(scope)));
  if (calls.length === 0 || (!followsAnother && holdsTask(finished, branch.input))) return;
  finished.moveSubAgent(branch, scopeAmong(calls, printName(agent), branch.input).call as CallRecorder);
}

/** While the team of a run that was cut off is still at work, that work is not lost: it must stay refused. */
export function isLost(scope: CallScope | undefined): boolean {
  if (!scope) return true;
  const { session, call } = scope;
  return session.hasEnded
    ? !session.signal.aborted || session.hasTeamSettled
    : call?.span.status === 'ok' || call?.span.status === 'error';
}

export function namesAgent({ replies }: Session, agent: string): boolean {
  return agent !== UNNAMED && replies?.names(agent) === true;
}

/** Whether a run waits for the app's own code: a tool's body, a graph's node or a function team. */
export function isWaiting(session: Session): boolean {
  return Boolean(waiting.get(session)?.size);
}

export function waitsForTool(session: Session): boolean {
  return [...(waiting.get(session) ?? [])].some(({ call, parent }) => call ?? parent);
}

/** Where in a run to put work that has no context. */
export function scopeWithin(session: Session, subject: string, input: unknown): CallScope {
  const candidates = innermostScopes(session);
  const callers = candidates.flatMap(({ call }) => call ?? []);
  // A function may have sent a server a second request while the first one's tool runs.
  if (session.options.isOpaque && callers.length > 0 && !callers.some((call) => isPartOfTask(call, input))) {
    session.recorder.noteGap(possibleDelegation([...new Set(callers.map(({ agent }) => agent))]));
    return { session };
  }
  return scopeAmong(candidates, subject, input);
}

/** Where in a run to put a tool that code calls with no context: in the one place that waits, or in its own call. */
export function scopeOfTool(session: Session, name: string): CallScope {
  const candidates = innermostScopes(session);
  return candidates.find(({ call }) => candidates.length === 1 || call?.span.name === name) ?? { session };
}

function innermostScopes(session: Session): CallScope[] {
  const idle = idleScopes(session);
  // A call's body is within a node or a function, so the innermost of these are the calls.
  const groups = [
    idle.filter(({ call }) => call),
    idle.filter(({ parent }) => parent),
    idle,
    [...(waiting.get(session) ?? [])],
  ];
  return groups.find((group) => group.length > 0) ?? [{ session }];
}

function isPartOfTask({ span }: CallRecorder, task: unknown): boolean {
  const tasks = textsIn(task);
  return textsIn(span.input).some(
    ({ content }) => tasks.length === 0 || tasks.some((text) => text.content.includes(content)),
  );
}

/** The scopes in which a run waits although no sub-agent is at work there. */
function idleScopes(session: Session): CallScope[] {
  return [...(waiting.get(session) ?? [])].filter(({ call }) => !call?.subAgents.some(({ isOpen }) => isOpen));
}

/** The one candidate, or the one whose call has this task in its input. */
function scopeAmong(candidates: CallScope[], subject: string, input: unknown): CallScope {
  const first = candidates[0] as CallScope;
  if (candidates.length === 1) return first;
  const [holder, other] = candidates.filter(({ call }) => call && holdsTask(call, input));
  return holder && !other ? holder : refuseUnowned([first.session], subject, 'several calls of this run');
}

export function holdsTask({ span }: CallRecorder, task: unknown): boolean {
  const tasks = textsIn(task).map(({ content }) => content);
  return textsIn(span.input).some(({ content }) => tasks.includes(content));
}

export function refuseUnowned(sessions: Session[], subject: string, owners: string): never {
  const error = new UsageError(
    `${subject} started outside any running call, and ${owners} could have started it. ${ADVICE}`,
  );
  for (const session of sessions) Object.assign(session, { losesContext: true }).stop(error);
  throw error;
}
