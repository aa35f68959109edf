import { capture, captureFailure } from '../trace/capture.ts';
import {
  NO_AGENT_REPORTED,
  NO_AGENT_STARTED,
  NO_USAGE,
  UNFINISHED_AGENT,
  UNPLACED_AGENT,
} from '../trace/gap-causes.ts';
import { groupGaps } from '../trace/gaps.ts';
import { lastToEnd } from '../trace/order.ts';
import { lacksTokens } from '../trace/tokens.ts';
import type { Activation } from '../trace/types.ts';
import {
  type Branch,
  type GapPlace,
  type RunStatus,
  TRACE_VERSION,
  type Trace,
  type Transfer,
} from '../trace/types.ts';
import { OPEN } from './clock.ts';
import type { Recorder } from './recorder.ts';

export interface Ending {
  /** `completed` gives way to a step limit or an interruption that the spans show. */
  status: RunStatus;
  text?: string;
  output?: unknown;
  error?: unknown;
}

/** What happens between the end of a run and its trace, in this order. */
export const SEAL_PHASES = [
  /** Record what has not been read yet, such as a reply that the client left open. */
  'read',
  /** Put spans in their final places, and add those that a plain system reported. */
  'arrange',
  /** Add the calls of the run that this one resumes, unless `arrange` gave them to a later activation. */
  'resume',
  /** Draw conclusions from the finished spans, such as which agent delegated to which. */
  'infer',
  /** Let go of what the run holds in the process. */
  'release',
] as const;
export type SealPhase = (typeof SEAL_PHASES)[number];

type Recorded = GapPlace | Branch | Transfer;

const hasStarted = (item: Recorded): boolean => item.kind !== 'branch' || item.activations.length > 0;

/** The trace as it stands. It is a copy, because a team that was cut off may go on and record more. */
export function seal(
  recorder: Recorder,
  ending: Ending,
  name: string | undefined,
  recorded: Branch[] = recorder.branches,
): Trace {
  const now = recorder.clock.point();
  const gaps: Parameters<typeof groupGaps>[0] = (recorder.gaps.get(undefined) ?? []).map((cause) => [cause, undefined]);
  const copyAll = <Item extends Recorded>(items: Item[]): Item[] => items.filter(hasStarted).map(copyOf) as Item[];
  const copyOf = (original: Recorded): Recorded => {
    const copy = { ...original };
    if (copy.kind === 'transfer') return copy;
    if (copy.end === OPEN) Object.assign(copy, { end: now.end, endMs: now.endMs });
    if (copy.kind === 'branch') return { ...copy, activations: copyAll(copy.activations) };
    if (copy.kind === 'call') {
      copy.branches = copyAll(copy.branches);
      copy.guardrails &&= copyAll(copy.guardrails);
    } else if (copy.kind === 'step') {
      if (copy.status === 'unfinished') copy.endMs = now.endMs;
      copy.errors = [...copy.errors];
      copy.requests = copyAll(copy.requests);
    } else {
      copy.arrivals = [...copy.arrivals];
      copy.work = copyAll(copy.work);
      if (ending.status === 'completed' && isAtWork(copy)) gaps.push([UNFINISHED_AGENT, [copy]]);
    }
    for (const cause of recorder.gaps.get(original as GapPlace) ?? []) gaps.push([cause, [copy]]);
    if (copy.kind === 'step' && !recorder.isScripted && lacksTokens(copy, ending)) gaps.push([NO_USAGE, [copy]]);
    return copy;
  };

  const originals = recorded.filter(hasStarted);
  const branches = copyAll(originals);
  const isPlaced = originals.map(({ activations }) => !recorder.hasGap(UNPLACED_AGENT, activations[0]));
  const placed = branches.filter((_, index) => isPlaced[index]);
  for (const [index, branch] of branches.entries())
    if (isPlaced[index] && !recorder.reachedByEdge.has(originals[index] as Branch)) inferHandoffs(branch, placed);
  const outsideCalls = copyAll(recorder.outsideCalls);
  if (branches.length === 0 && (!recorder.seesAllRequests || recorder.hasChild))
    gaps.push([ending.status === 'completed' ? NO_AGENT_REPORTED : NO_AGENT_STARTED, undefined]);

  const { texts, messages } = recorder.prompts.log;
  const trace: Trace = {
    version: TRACE_VERSION,
    status: ending.status === 'completed' ? statusOf(branches) : ending.status,
    text: ending.text ?? '',
    startedAt: recorder.clock.startedAt,
    latencyMs: Math.round((now.endMs - (recorder.origin?.endMs ?? 0)) * 100) / 100,
    team: { agents: recorder.agents(), declaresHandoffs: recorder.declaresHandoffs, ...recorder.wiring() },
    branches,
    gaps: groupGaps(gaps).map((gap) => ({ ...gap, reason: [gap.reason, ...recorder.requestsOnly].join(' ') })),
    // A copy for each turn would make a conversation's size quadratic.
    prompts: recorder.origin ? recorder.prompts.log : { texts: [...texts], messages: [...messages] },
  };
  if (outsideCalls.length > 0) trace.outsideCalls = outsideCalls;
  if (recorder.otherCharges.length > 0) trace.otherCharges = [...recorder.otherCharges];
  if (recorder.toolAliases.size > 0) trace.toolAliases = [...recorder.toolAliases];
  if (name !== undefined) trace.name = name;
  if (ending.output !== undefined) trace.output = capture(ending.output);
  if ('error' in ending) trace.error = captureFailure(ending.error);
  if (recorder.pauses.length > 0) trace.pauses = recorder.pauses.map((pause) => ({ ...pause }));
  if (recorder.httpStatus !== undefined) trace.httpStatus = recorder.httpStatus;
  if (recorder.namesRequests) trace.team.namesRequests = true;
  if (recorder.failedResults.size > 0) trace.failedResults = [...recorder.failedResults];
  if (recorder.reported) trace.reported = recorder.reported;
  return trace;
}

/** An agent that has not ended goes on, unless its model has failed. A plain system need not report an agent's end. */
function isAtWork({ status, reported, work }: Activation): boolean {
  return status === 'unfinished' && !reported && work.findLast((item) => item.kind === 'step')?.status !== 'error';
}

/** Code hands off when it starts an agent after others have ended. A plain system must also have none open. */
function inferHandoffs(branch: Branch, siblings: Branch[]): void {
  const [target] = branch.activations;
  if (!target || target.status === 'unknown') return;
  if (target.reported && siblings.some((other) => other.start < branch.start && other.end > branch.start)) return;
  for (const earlier of lastToEnd(siblings, branch.start)) {
    const source = earlier.activations.at(-1);
    if (source && source.agent !== target.agent && source.status !== 'unknown') {
      target.arrivals.push({ from: source.id, via: 'code' });
    }
  }
}

/**
 * A function may resume an interrupted agent, so only its last branches count for that. A cap anywhere counts, since
 * it is silent.
 */
function statusOf(branches: Branch[]): RunStatus {
  const endedAs = (status: RunStatus) => (branch: Branch) => branch.activations.at(-1)?.status === status;
  if (branches.some(endedAs('step-limit'))) return 'step-limit';
  return lastToEnd(branches).some(endedAs('interrupted')) ? 'interrupted' : 'completed';
}
