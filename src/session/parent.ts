import { UNNAMED } from '../trace/names.ts';
import type { Activation, Branch } from '../trace/types.ts';
import { BranchRecorder, insertAt, type Parent } from './branch-recorder.ts';
import type { Scope } from './scope.ts';
import type { Session } from './session.ts';

/** A parent that is an agent's own code. Its sub-agents join the activation's work, or else the list `heldBack`. */
export function underActivation(activation: () => Activation, heldBack?: Branch[]): Parent {
  return {
    adopt({ branch }) {
      const above = activation();
      (heldBack ?? above.work).push(branch);
      return above;
    },
  };
}

/**
 * Makes parents for checks that run at once, such as guardrails. Their sub-agents are recorded as parallel, at the present
 * tick and in the order in which the parents were made, whichever really finishes first.
 */
export function parallelParents(session: Session, activation: Activation): () => Parent {
  const tick = session.recorder.clock.point().start;
  const groups: Branch[][] = [];
  session.onSeal('arrange', () => insertAt(activation, tick, groups.flat()));
  return () => {
    const branches: Branch[] = [];
    groups.push(branches);
    return underActivation(() => activation, branches);
  };
}

/** The branch for an agent that starts in `scope`, and the name that the agent has there. */
export function branchFor({ session, parent }: Scope, name: string | undefined): [BranchRecorder, string] {
  const nodeBranch = parent?.ownBranchFor?.(name);
  return [nodeBranch ?? new BranchRecorder(session, parent), name ?? nodeBranch?.activation?.agent ?? UNNAMED];
}
