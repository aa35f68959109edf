import { eventsOf } from './events.ts';
import * as causes from './gap-causes.ts';
import { groupGaps } from './gaps.ts';
import { UNNAMED } from './names.ts';
import { readsLikeRefusal } from './refusals.ts';
import { type Activation, type GapCause, type GapPlace, TRACE_VERSION, type Trace } from './types.ts';
import { defined } from './values.ts';

/** Version 1 had no list of gaps. It set these fields on the trace and its spans instead. */
interface Flags {
  isWhole?: true;
  tracesLoops?: true;
  unobserved?: string;
  hasReplayedMask?: true;
  lacksPrompts?: true;
  untimed?: true;
  unplaced?: true;
  possibleCallers?: string[];
  unseenMiddleware?: true;
  possibleCalls?: string[];
  unseen?: true;
  isInferred?: true;
  isUnmarked?: true;
  servedModel?: string;
}

const flagsOf = (holder: object): Flags => holder;

const NO_APPROVALS: GapCause = {
  affects: ['approvals'],
  reason: 'This run was saved by a release that recorded no approvals.',
  advice: 'Save it again.',
};

/** Brings a decoded trace of version 1 up to date, in place. */
export function migrateFromVersion1(trace: Trace): void {
  const { agents, steps, tools } = eventsOf(trace);
  const { isWhole, tracesLoops, unobserved, hasReplayedMask, lacksPrompts } = flagsOf(trace);
  const entries: Parameters<typeof groupGaps>[0] = [];
  const note = (cause: GapCause | false | undefined, place?: GapPlace): void => {
    if (cause) entries.push([cause, place && [place]]);
  };

  if (unobserved) note(causes.unseenModelCall(unobserved));
  if (agents.length === 0 && !isWhole)
    note(trace.status === 'completed' ? causes.NO_AGENT_REPORTED : causes.NO_AGENT_STARTED);
  note(hasReplayedMask && causes.REPLAYED_MASK);
  note(lacksPrompts && causes.SAVED_TURN);
  note(steps.some(({ step }) => !step.tools) && NO_APPROVALS);
  for (const { activation, branch } of agents) {
    const { unplaced, possibleCallers } = activation === branch.activations[0] ? flagsOf(branch) : {};
    note(activation.reported && causes.REPORTED_AGENT, activation);
    note(flagsOf(activation).untimed && causes.UNTIMED_AGENT, activation);
    note(unplaced && causes.UNPLACED_AGENT, activation);
    note(possibleCallers && causes.possibleDelegation(possibleCallers), activation);
    if (!hasUnnamedRequests(activation)) continue;
    if (tracesLoops && activation.agent !== UNNAMED) trace.team.namesRequests = true;
    else note(!tracesLoops && steps.length > 1 ? causes.MERGED_AGENTS : causes.UNNAMED_AGENT, activation);
  }
  for (const { step } of steps) {
    const { unseenMiddleware, possibleCalls, servedModel: served } = flagsOf(step);
    const { tokens, model: asked, provider } = step;
    if (tokens) step.charges = [defined({ tokens, asked, served, provider })];
    note(unseenMiddleware && causes.UNSEEN_MIDDLEWARE, step);
    note(possibleCalls && causes.possibleCalls(possibleCalls), step);
  }
  for (const { call } of tools) {
    const { unseen, isInferred, isUnmarked } = flagsOf(call);
    note(unseen && causes.UNSEEN_CALL, call);
    note(isInferred && causes.RUN_BY_APP, call);
    const mayBeDeclined = isInferred && readsLikeRefusal(call.name, call.error?.message ?? call.output);
    note(mayBeDeclined && causes.POSSIBLY_DECLINED, call);
    note(isUnmarked && causes.UNMARKED_RESULT, call);
    note(!unseen && call.status === 'ok' && !('output' in call) && causes.REPORTED_CALL, call);
  }

  trace.version = TRACE_VERSION;
  trace.gaps = groupGaps(entries);
  for (const turn of trace.turns ?? []) migrateFromVersion1(turn);
}

/** One request within a graph's node counted as that node's own. */
function hasUnnamedRequests({ agent, work }: Activation): boolean {
  return work.filter((item) => 'raw' in item).length > (agent === UNNAMED ? 0 : 1);
}
