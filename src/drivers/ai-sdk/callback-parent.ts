import type { BranchRecorder, Parent } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { branchFor, underActivation } from '../../session/parent.ts';
import type { Scope } from '../../session/scope.ts';
import type { Activation } from '../../trace/types.ts';

/** A call of `generateText` or `streamText`. */
export interface SdkCall {
  /** Absent before its agent has started, and after it has ended. */
  readonly activation: Activation | undefined;
  enter(): Activation;
}

/** The parent of the agents that a call's own callbacks run, such as `prepareStep` or `repairToolCall`. */
export class CallbackParent implements Parent {
  /** Whether an agent has started before the call's own agent. It is then that agent's sibling, and not its sub-agent. */
  hasStartedSibling = false;
  readonly #sdkCall: SdkCall;
  readonly #outer: Scope;
  #sinceStep: BranchRecorder[] = [];

  constructor(sdkCall: SdkCall, outer: Scope) {
    this.#sdkCall = sdkCall;
    this.#outer = outer;
  }

  ownBranchFor(agent: string | undefined): BranchRecorder | undefined {
    if (this.#sdkCall.activation) return undefined;
    this.hasStartedSibling = true;
    return branchFor(this.#outer, agent)[0];
  }

  adopt(branch: BranchRecorder): Activation {
    this.#sinceStep.push(branch);
    return underActivation(() => this.#sdkCall.enter()).adopt(branch);
  }

  stepStarted(): void {
    this.#sinceStep = [];
  }

  /** An agent that ran between a step and one of its calls must not seem to follow that call. */
  callStarted(call: CallRecorder): void {
    for (const branch of this.#sinceStep.splice(0)) call.takeAsGuardrail(branch);
  }
}
