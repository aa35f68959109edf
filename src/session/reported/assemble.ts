import { callsOf } from '../../trace/events.ts';
import { UNPLACED_AGENT } from '../../trace/gap-causes.ts';
import { agentKey } from '../../trace/names.ts';
import type { Activation, AgentMessage, AgentTrace, Branch, Tokens } from '../../trace/types.ts';
import { defined } from '../../trace/values.ts';
import { OPEN } from '../clock.ts';
import { checkLimit } from '../limits.ts';
import type { Session } from '../session.ts';
import { nestDelegations } from './delegations.ts';
import { loggedActivations } from './logged.ts';
import { mergeActivations, mergeMessages } from './merge.ts';
import { type Reports, reportedActivation } from './reports.ts';

/** What a plain system's result says. */
export interface SystemResult {
  text?: string;
  output?: unknown;
  agents: string[];
  traces: AgentTrace[];
  messages: AgentMessage[];
  tokens?: Tokens;
  executionTimeMs?: number;
}

/**
 * Writes what a plain system said into the recording. Where sources describe the same agent, what we saw of a
 * framework's agent ranks first, then callbacks, then the result.
 */
export function assemble(session: Session, reports: Reports, result: SystemResult | undefined): void {
  const { recorder } = session;
  checkLimit('reported messages and errors', result?.messages.length ?? 0);
  const errors = endFailedActivations(reports);
  const logged = loggedActivations(result?.traces ?? [], session);
  const isLive = reports.activations.some(({ status }) => status !== 'unknown');
  const [primary, secondary] =
    isLive || logged.length === 0 ? [reports.activations, logged] : [logged, reports.activations];
  const unplaced = new Set(mergeActivations(primary, secondary));

  const observed = recorder.branches.flatMap(({ activations }) => activations);
  const told = mergeActivations(observed, [...primary, ...unplaced]);
  // A result's log has its own order, which cannot be lined up with what we watched happen.
  if (observed.length > 0 && primary === logged) for (const activation of logged) unplaced.add(activation);

  const messages = mergeMessages(reports.messages, result?.messages ?? []);
  const named = [
    ...(result?.agents ?? []),
    ...messages.flatMap(({ message }) => [message.from, message.to]),
    ...errors.flatMap(({ agent }) => agent ?? []),
  ];
  for (const agent of new Set(named)) {
    if (told.some((other) => other.agent === agent)) continue;
    if (observed.some((other) => agentKey(other.agent) === agentKey(agent))) continue;
    const activation = reportedActivation(session, agent, recorder.clock.point(), 'unknown');
    told.push(activation);
    unplaced.add(activation);
  }

  const branches = [
    ...recorder.branches.filter(({ activations }) => activations.length > 0),
    ...told.map((activation) => branchOf(activation, unplaced.has(activation), recorder.origin?.start ?? 0)),
  ];
  for (const activation of unplaced) recorder.noteGap(UNPLACED_AGENT, activation);
  const isPlaced = ({ activations }: Branch): boolean => !unplaced.has(activations[0] as Activation);
  branches.sort((a, b) => Number(isPlaced(b)) - Number(isPlaced(a)) || a.start - b.start);
  recorder.branches = nestDelegations(branches, messages, isPlaced);
  recorder.reported = defined({
    messages: messages.map(({ message }) => message),
    traces: result?.traces ?? [],
    errors,
    tokens: result?.tokens,
    executionTimeMs: result?.executionTimeMs,
  });
}

export function reportedTools({ activations }: Reports, result: SystemResult | undefined): string[] {
  const logged = result?.traces.flatMap(({ toolsUsed }) => toolsUsed ?? []) ?? [];
  return [...activations.flatMap(callsOf).map(({ name }) => name), ...logged];
}

/** An error that an agent reported and never got past is its end. Returns the other errors. */
function endFailedActivations({ errors }: Reports): { agent?: string; error: Error }[] {
  const survived = errors.toReversed().filter(({ activation, error, at }) => {
    if (activation?.end !== OPEN || activation.work.some(({ start }) => start > at.start)) return true;
    Object.assign(activation, { status: 'failed', error, end: at.end, endMs: at.endMs });
    return false;
  });
  return survived.reverse().map(({ agent, error }) => defined({ agent, error }));
}

function branchOf(activation: Activation, isUnplaced: boolean, firstTick: number): Branch {
  const { start, end, startMs, endMs } = activation;
  const branch: Branch = { kind: 'branch', activations: [activation], start, end, startMs, endMs };
  // An agent whose time is unknown spans the whole run, so that it is neither before nor after any other.
  return isUnplaced ? { ...branch, start: firstTick, end: OPEN } : branch;
}
