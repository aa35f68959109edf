import { isDeepStrictEqual } from 'node:util';
import { answerOf, eventsOf, type HandoffEvent, withGuardrails } from '../trace/events.ts';
import { mask, type Redaction } from '../trace/masking.ts';
import { overlapping } from '../trace/order.ts';
import { isSameValue } from '../trace/print.ts';
import type { Activation, Branch, CallSpan, Span, StepSpan, Trace } from '../trace/types.ts';
import { jsonIn } from '../trace/values.ts';
import { BoxList } from './box-list.ts';
import * as boxes from './boxes.ts';
import type { Box, RunDetail } from './model.ts';

/**
 * A run as boxes in lanes. Rows follow the run's structure rather than its clock, since scripted steps take no time.
 * `marks` are turns, and what a message points at.
 */
export function timelineOf(trace: Trace, redact: Redaction, marks: object[] = []): RunDetail {
  const list = new BoxList([...new Set(eventsOf(trace).agents.map(({ activation }) => activation.agent))], redact);
  new Timeline(trace, list).mark(marks);
  const texts = trace.prompts.texts.map((text) => mask(text, redact));
  return { lanes: list.lanes, boxes: list.boxes, values: list.values, texts, messages: trace.prompts.messages };
}

/** A turn and its conversation each have their own event for one handoff. */
const handoffKey = ({ id }: Activation, to: string): string => `${id} ${to}`;

/** Each method that places something takes its first row, and returns the next free one. */
class Timeline {
  readonly #trace: Trace;
  readonly #list: BoxList;
  /** The box that stands for each span, turn or handoff. */
  readonly #boxes = new Map<object | string, Box>();

  constructor(trace: Trace, list: BoxList) {
    this.#trace = trace;
    this.#list = list;
    if (!trace.turns) this.#turn(trace, 0);
    trace.turns?.reduce(
      (row, turn, index) => this.#turn(turn, this.#add(undefined, row, boxes.turnBox(turn, index), turn)),
      0,
    );
  }

  /** Marks the boxes of these subjects, and the turns in which they lie. */
  mark(subjects: object[]): void {
    const all = this.#list.boxes;
    for (const subject of subjects) {
      const handoff = subject as HandoffEvent;
      const box = this.#boxes.get(handoff.kind === 'handoff' ? handoffKey(handoff.source, handoff.to) : subject);
      if (!box) continue;
      box.isMarked = true;
      const turn = this.#trace.turns && all.findLast(({ kind, row }) => kind === 'turn' && row <= box.row);
      if (turn) turn.isMarked = true;
    }
  }

  #add(agent: string | undefined, row: number, content: boxes.BoxContent, ...subjects: (object | string)[]): number {
    const box = this.#list.add(agent, row, content);
    for (const subject of subjects) this.#boxes.set(subject, box);
    return row + 1;
  }

  #together<Item extends Span>(items: Item[], row: number, place: (item: Item, row: number) => number): number {
    return overlapping(items).reduce(
      (first, group) => group.reduce((next, item) => Math.max(next, place(item, first)), first),
      row,
    );
  }

  #turn(turn: Trace, first: number): number {
    const outside = new Set(turn.outsideCalls);
    const calls = eventsOf(turn).tools.filter(({ call }) => outside.has(call));
    const items = [...turn.branches, ...calls.map(({ call }) => call)].sort((a, b) => a.start - b.start);
    let row = this.#together(items, first, (item, at) =>
      item.kind === 'branch' ? this.#branch(item, at) : this.#call('(no agent)', item, at),
    );
    for (const pause of turn.pauses ?? []) row = this.#add(pause.by, row, boxes.pauseBox(pause), pause);
    for (const report of turn.reported?.errors ?? [])
      row = this.#add(undefined, row, boxes.reportedErrorBox(report), report);
    return hasOwnResult(turn) ? this.#add(undefined, row, boxes.resultBox(turn), this.#trace) : row;
  }

  #branch(branch: Branch, row: number): number {
    const position = this.#list.boxes.length;
    const next = branch.activations.reduce((at, activation) => this.#activation(activation, at), row);
    const first = this.#list.boxes[position];
    if (first) this.#boxes.set(branch, first);
    return next;
  }

  #activation(activation: Activation, first: number): number {
    const { agent, work } = activation;
    let steps = 0;
    let row = this.#together(work, first, (item, at) => {
      if (item.kind === 'branch') return this.#branch(item, at);
      return item.kind === 'call' ? this.#guardedCall(agent, item, at) : this.#step(activation, item, ++steps, at);
    });
    if (!isToldByLastStep(activation))
      row = this.#add(agent, row, boxes.endingBox(this.#trace, activation), activation);
    let next = row;
    for (const handoff of eventsOf(this.#trace).handoffs) {
      const { source, to } = handoff;
      // A model's own request has a box already.
      if (source !== activation || this.#boxes.has(handoffKey(source, to))) continue;
      next = this.#add(agent, row, boxes.handoffBox(handoff), handoffKey(source, to));
    }
    return next;
  }

  #step(activation: Activation, step: StepSpan, number: number, row: number): number {
    const { agent } = activation;
    const next = this.#add(agent, row, boxes.stepBox(activation, step, number), step, activation);
    return step.requests.reduce((last, request) => {
      if (request.kind === 'call') return Math.max(last, this.#guardedCall(agent, request, next));
      const handoff = request.status === 'taken' ? [handoffKey(activation, request.to)] : [];
      return Math.max(last, this.#add(agent, next, boxes.transferBox(agent, request), request, ...handoff));
    }, next);
  }

  #guardedCall(agent: string, call: CallSpan, row: number): number {
    return this.#together(withGuardrails(call), row, (item, at) =>
      item.kind === 'call' ? this.#call(agent, item, at) : this.#branch(item, at),
    );
  }

  #call(agent: string, call: CallSpan, row: number): number {
    const next = this.#add(agent, row, boxes.callBox(this.#trace, agent, call), call);
    return this.#together(call.branches, next, (branch, at) => this.#branch(branch, at));
  }
}

function isToldByLastStep({ work, status, answer }: Activation): boolean {
  const last = work.findLast((item) => item.kind === 'step');
  if (!last) return false;
  if (status === 'answered') return last.text === answer || isDeepStrictEqual(jsonIn(last.text), answer);
  return status === 'handed-off' || (status === 'failed' && last.status === 'error');
}

/** Whether a run threw, or gave back more than its last agent's answer. */
function hasOwnResult({ error, httpStatus, output, text, branches }: Trace): boolean {
  const result = output === undefined ? text : output;
  const last = branches.at(-1)?.activations.at(-1);
  const isAnswer = last !== undefined && [last.answer, answerOf(last)].some((answer) => isSameValue(result, answer));
  return error !== undefined || httpStatus !== undefined || (result !== '' && !isAnswer);
}
