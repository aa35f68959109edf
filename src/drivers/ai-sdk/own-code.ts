import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { branchFor, type Parent, underActivation } from '../../session/parent.ts';
import type { Scope } from '../../session/scope.ts';
import type { Activation } from '../../trace/types.ts';

/** A call of the SDK. */
export interface Caller {
  /** Absent before its agent has started, and after it has ended. */
  readonly activation: Activation | undefined;
  enter(): Activation;
}

/** The parent of the agents that a call's own callbacks run, such as `prepareStep` or `repairToolCall`. */
export class OwnCode implements Parent {
  /** Whether an agent has started while the caller had none. It stands where the caller does. */
  hasStartedSibling = false;
  readonly #caller: Caller;
  readonly #outer: Scope;
  #sinceStep: BranchRecorder[] = [];

  constructor(caller: Caller, outer: Scope) {
    this.#caller = caller;
    this.#outer = outer;
  }

  ownBranchFor(agent: string | undefined): BranchRecorder | undefined {
    if (this.#caller.activation) return undefined;
    this.hasStartedSibling = true;
    return branchFor(this.#outer, agent)[0];
  }

  adopt(branch: BranchRecorder): Activation {
    this.#sinceStep.push(branch);
    return underActivation(() => this.#caller.enter()).adopt(branch);
  }

  stepStarted(): void {
    this.#sinceStep = [];
  }

  /** An agent that ran between a step and one of its calls must not seem to follow that call. */
  callStarted(call: CallRecorder): void {
    for (const branch of this.#sinceStep.splice(0)) call.takeAsGuardrail(branch);
  }
}
