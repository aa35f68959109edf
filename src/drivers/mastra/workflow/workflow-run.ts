import { BranchRecorder } from '../../../session/branch-recorder.ts';
import { type Scope, scopes } from '../../../session/scope.ts';
import { MASTRA } from '../private-api.ts';
import { questionsIn } from '../questions.ts';
import { stepsOf } from '../shape.ts';
import type { Entry, Framework, StepExecution, StepOutcome } from '../types.ts';
import { StepActivation } from './step-activation.ts';

const BRAND = Symbol.for('agent-matchers.mastra-workflow-run');

/** Translates one run of a workflow, with its resumptions. Each step is an agent, to which the steps before it hand off. */
export class WorkflowRun {
  readonly [BRAND] = true;
  readonly scope: Scope;
  readonly #framework: Framework;
  readonly #outer: Scope;
  readonly #key: string;
  readonly #entries: Entry[];
  /** The link of the chain that is running, and for a loop its round. */
  #position = '';
  /** The steps of that link, by their id and the index of their item. */
  #current = new Map<string, StepActivation>();
  #sources: StepActivation[] = [];
  #isParallel = false;

  constructor(framework: Framework, outer: Scope, key: string, entries: Entry[]) {
    this.#framework = framework;
    this.#outer = outer;
    this.#key = key;
    this.#entries = entries;
    this.scope = { ...outer, frame: this };
  }

  static is(frame: object | undefined): frame is WorkflowRun {
    return frame !== undefined && BRAND in frame;
  }

  async runStep(execution: StepExecution, execute: () => Promise<StepOutcome>): Promise<void> {
    const { step, executionContext, iterationCount } = execution;
    this.scope.session.checkpoint();
    MASTRA.require(executionContext, 'executionPath');
    const [index = -1] = executionContext.executionPath;
    const entry = this.#entries[index] ?? MASTRA.mismatch('It ran a step that is not in its workflow.');
    if (stepsOf(entry).length === 0) return void (await scopes.run(this.#outer, execute));

    const key = JSON.stringify([step.id, executionContext.foreachIndex]);
    const waiting = this.#current.get(key)?.isSuspended ? this.#current.get(key) : undefined;
    if (!waiting) this.#moveTo(`${index} ${iterationCount}`, this.#current.has(key));
    this.#isParallel ||= [...this.#current.values()].some(({ branch }) => branch.isOpen);
    const activation = waiting ?? new StepActivation(this.#framework, this.#outer, step, this.#sources);
    this.#current.set(key, activation);
    await activation.run(execution, execute);
  }

  /** The workflow has ended or is suspended. Its questions go to whatever can resume it. */
  end(isSuspended: boolean): void {
    const { session, call, parent } = this.#outer;
    const questions = isSuspended ? [...this.#current.values()].flatMap((step) => step.questions) : [];
    this.#endLink();
    questionsIn(session).set(this.#key, questions);
    if (call) questionsIn(session).set(call, questions);
    if (parent instanceof StepActivation) parent.nestedQuestions = questions;
  }

  #moveTo(position: string, isRepeat: boolean): void {
    if (position === this.#position && !isRepeat) return;
    this.#endLink();
    this.#position = position;
    this.#sources = [...this.#current.values()];
    this.#current = new Map();
    this.#isParallel = false;
  }

  /** Which of a link's parallel steps finishes first must not show in the trace. */
  #endLink(): void {
    const branches = [...this.#current.values()].map(({ branch }) => branch);
    if (this.#isParallel) BranchRecorder.endTogether(this.scope.session, branches);
  }
}
