import { type BranchRecorder, insertAt } from '../../session/branch-recorder.ts';
import { branchFor, type Parent, underActivation } from '../../session/parent.ts';
import type { Scope } from '../../session/scope.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { Activation } from '../../trace/types.ts';

/** The call of the SDK whose callbacks these are. */
export interface Caller {
  /** Absent before its agent has started, and after it has ended. */
  readonly activation: Activation | undefined;
  readonly step: StepRecorder | undefined;
  enter(): Activation;
  /** Another agent has started before this one could. */
  giveWay(): void;
}

/** The parent of an agent that one of a call's own callbacks runs, such as `prepareStep` or `repairToolCall`. */
export function ownCode(caller: Caller, outer: Scope): Parent {
  return {
    ownBranchFor(agent) {
      if (caller.activation) return undefined;
      caller.giveWay();
      return branchFor(outer, agent)[0];
    },
    adopt(branch) {
      const activation = caller.activation ?? caller.enter();
      const { step } = caller;
      if (step) outer.session.beforeSeal.push(() => putBesideLaterCalls(branch, step));
      return underActivation(() => activation).adopt(branch);
    },
  };
}

/** A step stands at one point with all its calls. An agent that ran before one of them must not seem to follow it. */
function putBesideLaterCalls({ branch }: BranchRecorder, { span, activation }: StepRecorder): void {
  if (!span.requests.some((call) => call.kind === 'call' && call.status !== 'rejected' && call.end > branch.end))
    return;
  activation.work.splice(activation.work.indexOf(branch), 1);
  insertAt(activation, span.start, [branch]);
}
