import { BranchRecorder, type Parent } from '../../../session/branch-recorder.ts';
import { type CallRecorder, waitIn } from '../../../session/call-recorder.ts';
import { underActivation } from '../../../session/parent.ts';
import { type Scope, scopes } from '../../../session/scope.ts';
import { printName } from '../../../trace/print.ts';
import type { Activation, Approval } from '../../../trace/types.ts';
import { isPlainObject } from '../../../trace/values.ts';
import { callWithoutStep } from '../../kit/tool-call.ts';
import type { AgentHost } from '../agent/invocation.ts';
import { MASTRA } from '../private-api.ts';
import { approvalIn, type Question } from '../questions.ts';
import { isWorkflow } from '../shape.ts';
import { runCall } from '../tool-body.ts';
import { type ToolRunner, watchTool } from '../tool-objects.ts';
import type { Agent, Framework, Step, StepExecution, StepOutcome, Tool, ToolContext } from '../types.ts';

/** One turn of a workflow's step as an agent. A step that is made from an agent is that agent. */
export class StepActivation implements Parent, ToolRunner, AgentHost {
  readonly branch: BranchRecorder;
  isSuspended = false;
  questions: Question[] = [];
  /** What the workflow that this step runs is waiting for. */
  nestedQuestions: Question[] = [];
  readonly #step: Step;
  readonly #name: string;
  readonly #activation: Activation;
  /** The call of a step that is made from a tool. */
  #call: CallRecorder | undefined;
  #recordAnswer: ((approval: Approval) => void) | undefined;
  #isTaken = false;

  constructor(framework: Framework, { session, parent }: Scope, step: Step, sources: StepActivation[]) {
    if (step.component === 'AGENT') MASTRA.require(step, '__agentRef');
    if (step.component === 'TOOL') MASTRA.require(step, '__toolRef');
    if (step.__toolRef) watchTool(framework, session, String(step.__toolRef.id), step.__toolRef);
    this.#step = step;
    this.#name = step.__agentRef?.id ?? step.id;
    this.branch = new BranchRecorder(session, parent);
    this.branch.isContinuation = sources.length > 0;
    this.#activation = this.branch.enter(this.#name);
    for (const source of sources) this.branch.arriveFrom(source.branch, 'code');
  }

  adopt(subAgent: BranchRecorder): Activation {
    return underActivation(() => this.#activation).adopt(subAgent);
  }

  ownBranchFor(agent: string | undefined): BranchRecorder | undefined {
    // A step may call its agent several times at once, and only one of those can be the step itself.
    if ((agent !== undefined && agent !== this.#name) || (this.#isTaken && this.branch.isOpen)) return undefined;
    this.#isTaken = true;
    return this.branch;
  }

  runOwnTool(tool: Tool, input: unknown, context: ToolContext | undefined, body: () => unknown): unknown {
    if (tool !== this.#step.__toolRef) return undefined;
    if (this.#call?.span.status !== 'pending')
      this.#call = callWithoutStep(this.branch.session, this.#activation, '', String(tool.id), input);
    return runCall(this.#call, input, context, body);
  }

  checkSuspended(agent: Agent | undefined): void {
    if (!agent || agent !== this.#step.__agentRef) return;
    this.branch.session.refuse(
      `${printName(this.#name)} waits for a human, but Mastra never ends a step whose agent is suspended. Call the agent from a step of your own, and suspend() that step.`,
    );
  }

  async run(execution: StepExecution, execute: () => Promise<StepOutcome>): Promise<void> {
    const scope: Scope = { session: this.branch.session, parent: this, frame: this };
    this.#takeAnswer(execution);
    this.branch.reopen();
    this.#isTaken = false;
    const stopWaiting = waitIn(scope);
    try {
      this.#end(await scopes.run(scope, execute), execution.executionContext.foreachIndex);
    } catch (error) {
      this.branch.fail(error);
      throw error;
    } finally {
      stopWaiting();
    }
  }

  /** A step that was suspended before this run has its pause recorded now, with the answer. */
  #takeAnswer({ step, resume, stepResults }: StepExecution): void {
    const earlier = stepResults[step.id];
    if (resume?.steps[0] !== step.id || resume.resumePayload === undefined || isWorkflow(step)) return;
    if (!this.isSuspended && earlier?.suspendPayload === undefined) return;
    const record = this.#recordAnswer ?? this.#pause(withoutMetadata(earlier?.suspendPayload));
    record(approvalIn(resume.resumePayload));
  }

  #end({ status, output, error, suspendPayload }: StepOutcome, forEachIndex: number | undefined): void {
    const { branch } = this;
    this.isSuspended = status === 'suspended';
    this.questions = this.isSuspended ? this.#ask(withoutMetadata(suspendPayload), forEachIndex) : [];
    if (this.isSuspended) branch.end('interrupted');
    else if (status !== 'success' && status !== 'bailed')
      branch.fail(error ?? new Error(`The step ended as ${status}`));
    // An agent that has run as this step has given its own answer.
    else if (!branch.isOpen) return;
    else if (output === undefined) branch.end('answered');
    else branch.answer(output);
  }

  #ask(payload: unknown, forEachIndex: number | undefined): Question[] {
    const { id } = this.#step;
    if (isWorkflow(this.#step))
      return this.nestedQuestions.map(({ target, ...question }) => {
        const inner = target as { step: string[]; forEachIndex?: number };
        return { ...question, target: { step: [id, ...inner.step], forEachIndex: forEachIndex ?? inner.forEachIndex } };
      });
    this.#recordAnswer = this.#pause(payload);
    const request = { name: id, by: this.#name, input: payload, payload };
    return [{ target: { step: [id], forEachIndex }, request, isApproval: false }];
  }

  #pause(payload: unknown): (approval: Approval) => void {
    return this.branch.session.recorder.pause(this.#step.id, this.#name, payload);
  }
}

/** What the app gave to `suspend()`, without what Mastra has added to find the step again. */
function withoutMetadata(payload: unknown): unknown {
  if (!isPlainObject(payload)) return payload;
  return Object.fromEntries(Object.entries(payload).filter(([key]) => key !== '__workflow_meta'));
}
