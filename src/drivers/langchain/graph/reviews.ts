import type { CallRecorder } from '../../../session/call-recorder.ts';
import { perSession, type Session } from '../../../session/session.ts';
import type { ApprovalRequest } from '../../../trace/approvals.ts';
import { asText } from '../../../trace/print.ts';
import { valuesIn } from '../../../trace/redaction.ts';
import type { Approval } from '../../../trace/types.ts';
import { append, asList, type Fields, isObject } from '../../../trace/values.ts';
import { pendingCalls } from '../../kit/tool-call.ts';
import type { Config, Interrupt, ToolCall } from '../types.ts';

const YES = /^(y(es)?|ok(ay)?|approved?|accept(ed)?|confirm(ed)?|continue|proceed|edit)$/i;
const NO = /^(no?|reject(ed)?|den(y|ied)|declined?|cancel(led)?|ignore|respon(d|se))$/i;

/** The key for a breakpoint, which unlike an interrupt has no id. */
const BREAKPOINT = 'breakpoint';

/** One thing that an interrupt asks a human. */
export interface Question extends Pick<ApprovalRequest, 'name' | 'by' | 'input'> {
  /** The calls that it is about. */
  calls: CallRecorder[];
}

/** An interrupt: one of the two forms of LangChain's human-in-the-loop middleware, or the app's own. */
interface Review {
  form: 'batched' | 'per call' | 'tool' | 'node';
  payload: unknown;
  questions: Question[];
  /** Set where a node of this run called `interrupt()` itself, which the trace holds as a pause. */
  recordAnswer?(approval: Approval): void;
}

/** Records the interrupts of one run's graphs, and their answers, as approvals in the trace. */
class Reviews {
  /** By the id of the interrupt, until it is answered. */
  readonly open: Map<string, Review> = new Map();
  /** Whether the installed LangGraph has a place for the answers of each task. */
  takesAnswers = true;
  /** The answers about calls of the run that this one resumes. */
  readonly #earlier = new Map<CallRecorder, Approval>();
  /** By namespace, the answers so far to the interrupts of each task, where LangGraph cannot take them by id. */
  readonly #answers = new Map<string, unknown[]>();
  readonly #session: Session;
  #resume: unknown;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Takes over what the run that this one resumes has left open. */
  inherit(earlier: Reviews): void {
    this.takesAnswers = earlier.takesAnswers;
    for (const [id, review] of earlier.open) this.open.set(id, { ...review, recordAnswer: undefined });
    for (const [task, answers] of earlier.#answers) this.#answers.set(task, [...answers]);
  }

  /** Before LangGraph 0.4, a `Command` gives one answer to all open interrupts, and cannot give `false`. */
  keepAnswers(answers: [id: string, answer: unknown][]): void {
    for (const [task, answer] of answers) append(this.#answers, task, answer);
    this.resumed(Object.fromEntries(answers));
  }

  /** Puts the answers of `keepAnswers` where a task's `interrupt()` looks for those of its earlier attempts. */
  giveAnswers({ configurable = {} }: Config): void {
    this.takesAnswers = '__pregel_scratchpad' in configurable;
    const answers = this.#answers.get(configurable.checkpoint_ns);
    if (answers) configurable.__pregel_scratchpad.resume = [...answers];
  }

  /** An interrupt passes every tool and node on its way out. The innermost is the one that asked. */
  askedInTool(interrupts: Interrupt[], call: CallRecorder): void {
    for (const { id, value: payload } of interrupts.filter((other) => !this.open.has(other.id))) {
      call.requestApproval({ payload });
      const { name, input } = call.span;
      this.open.set(id, { form: 'tool', payload, questions: [{ name, by: call.agent, input, calls: [call] }] });
    }
  }

  askedInNode(interrupts: Interrupt[], node: string, by: string, pending: CallRecorder[]): void {
    for (const { id, value } of interrupts.filter((other) => !this.open.has(other.id)))
      this.open.set(id, middlewareReview(value, by, pending) ?? this.#nodeReview(value, node, by, pending));
  }

  /** A graph has stopped at a breakpoint. That asks about the calls that wait, or else about the node that is next. */
  askedAtBreakpoint(pending: CallRecorder[], node: string): void {
    for (const call of pending) call.requestApproval();
    if (pending.length === 0) this.open.set(BREAKPOINT, this.#nodeReview(undefined, node, node, []));
  }

  /** A graph goes on from its breakpoint. */
  passedBreakpoint(): void {
    if (this.open.has(BREAKPOINT)) this.resumed({ [BREAKPOINT]: true });
  }

  /** A `Command` has resumed a graph: with one answer, or with the answers by the ids of their interrupts. */
  resumed(resume: unknown): void {
    this.#resume = resume;
    const isMap = isObject(resume) && [...this.open.keys()].some((id) => id in resume);
    for (const [id, { form, payload, questions, recordAnswer }] of this.open) {
      const answer = isMap ? resume[id] : resume;
      if (answer === undefined) continue;
      this.open.delete(id);
      for (const [index, { name, by, calls }] of questions.entries()) {
        const approval = approvalIn(form === 'batched' && isObject(answer) ? asList(answer.decisions)[index] : answer);
        for (const call of calls) this.note(call, approval);
        if (form === 'node') (recordAnswer ?? this.#session.recorder.pause(name, by, payload))(approval);
      }
    }
  }

  /** Records an answer about a call. The calls of an earlier run stay as they are, since it may be resumed again. */
  note(call: CallRecorder, approval: Approval): void {
    if (call.scope.session === this.#session) call.noteApproval(approval);
    else this.#earlier.set(call, approval);
  }

  /** Gives a call that this run takes over what was asked and answered about it. */
  carryOver(earlier: CallRecorder, call: CallRecorder): void {
    const { approval, isHeld } = earlier.span;
    if (!approval) return;
    call.requestApproval('payload' in earlier.span ? { payload: earlier.span.payload } : isHeld && { isHeld });
    call.noteApproval(this.#earlier.get(earlier) ?? approval);
  }

  /** Whether the answer to these interrupts was a plain no. */
  wereRefused(interrupts: Interrupt[]): boolean {
    const resume = this.#resume;
    return interrupts.every(
      ({ id }) => approvalIn(isObject(resume) && id in resume ? resume[id] : resume) === 'denied',
    );
  }

  #nodeReview(payload: unknown, name: string, by: string, pending: CallRecorder[]): Review {
    // A call that was denied and never answered stays pending. A question on its successor is not about it.
    const undecided = pending.filter(({ span }) => span.approval !== 'denied');
    const calls = subjectsOf(payload, undecided.length > 0 ? undecided : pending);
    for (const call of calls) call.requestApproval({ isHeld: true });
    const recordAnswer = this.#session.recorder.pause(name, by, payload);
    return { form: 'node', payload, questions: [{ name, by, input: payload, calls }], recordAnswer };
  }
}

export const reviewsIn = perSession('langchain-reviews', (session) => new Reviews(session));

function middlewareReview(payload: unknown, agent: string, pending: CallRecorder[]): Review | undefined {
  if (!isObject(payload)) return undefined;
  const isBatched = Array.isArray(payload.actionRequests);
  if (!isBatched && payload.type !== 'tool_approval') return undefined;
  const unclaimed = pendingCalls();
  // Older middleware drops the approved calls beside a denied one. They stay pending, and the model may repeat them.
  const isGranted = ({ span }: CallRecorder): number => Number(span.approval === 'granted');
  for (const call of pending.toSorted((a, b) => isGranted(a) - isGranted(b))) unclaimed.add(call);
  const questions = ((isBatched ? payload.actionRequests : [payload]) as (ToolCall & Fields)[]).map(
    ({ name, args, tool_call_id: id }) => {
      const call = unclaimed.take({ id: id as string | undefined, name, input: args })?.requestApproval();
      return { name, by: call?.agent ?? agent, input: args, calls: call ? [call] : [] };
    },
  );
  return { form: isBatched ? 'batched' : 'per call', payload, questions };
}

/** The calls that a node's question mentions: by id, or else by name, or by input. If it mentions none, it holds up all. */
function subjectsOf(payload: unknown, pending: CallRecorder[]): CallRecorder[] {
  const text = asText(payload);
  const words = new Set(text.split(/[^\p{L}\p{N}_-]+/u));
  const hasInput = ({ span }: CallRecorder): boolean =>
    asText(span.input).length > 2 && text.includes(asText(span.input));
  const hasName = ({ span }: CallRecorder): boolean => words.has(span.name);
  const tests = [
    ({ id }: CallRecorder) => words.has(id) && id !== '',
    (call: CallRecorder) => hasName(call) && hasInput(call),
    hasName,
    hasInput,
  ];
  const calls = tests.map((test) => pending.filter(test)).find(({ length }) => length > 0) ?? pending;
  // Of several calls of one tool, a question may quote a value that only some of them have.
  const quoted = new Set(valuesIn(payload, [], true));
  const isQuoted = (value: string): boolean =>
    words.has(value) || quoted.has(value) || (/\W/.test(value) && text.includes(value));
  const quotedBy = new Map(calls.map((call) => [call, valuesIn(call.span.input, [], true).filter(isQuoted)]));
  const quotesMore = (other: CallRecorder, call: CallRecorder): boolean => {
    const [more = [], fewer = []] = [quotedBy.get(other), quotedBy.get(call)];
    return more.length > fewer.length && fewer.every((value) => more.includes(value));
  };
  return calls.filter((call) => !calls.some((other) => other.span.name === call.span.name && quotesMore(other, call)));
}

/** Reads a yes or a no, in the forms that LangChain's docs use. For any other answer, the call's outcome decides. */
function approvalIn(answer: unknown): Approval {
  const [only, other] = asList(answer);
  const said = isObject(only) ? (only.approved ?? only.type ?? only.action ?? only.decision) : only;
  if (other !== undefined) return 'requested';
  if (said === true || YES.test(String(said))) return 'granted';
  return said === false || NO.test(String(said)) ? 'denied' : 'requested';
}
