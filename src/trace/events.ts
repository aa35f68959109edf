import { UNNAMED } from './names.ts';
import { type Place, placeIn } from './order.ts';
import type { Activation, Branch, CallSpan, HandoffVia, StepSpan, Trace, Transfer } from './types.ts';
import { append, jsonIn } from './values.ts';

export interface AgentEvent {
  kind: 'agent';
  place: Place;
  activation: Activation;
  branch: Branch;
  /** The agent that delegated to this one's branch. */
  parent: string | undefined;
}

export interface ToolEvent {
  kind: 'tool';
  place: Place;
  by: string;
  call: CallSpan;
}

export interface HandoffEvent {
  kind: 'handoff';
  place: Place;
  from: string;
  to: string;
  via: HandoffVia;
  source: Activation;
  target: Activation;
}

export interface DelegationEvent {
  kind: 'delegate';
  place: Place;
  from: string;
  to: string;
  branch: Branch;
  /** The activations that took the task and that answered it. */
  first: Activation;
  last: Activation;
}

export type TraceEvent = AgentEvent | ToolEvent | HandoffEvent | DelegationEvent;

/** A trace as flat lists, in the order of its outline. No entry is before one that precedes it. */
export interface Events {
  all: TraceEvent[];
  agents: AgentEvent[];
  tools: ToolEvent[];
  handoffs: HandoffEvent[];
  delegations: DelegationEvent[];
  steps: { agent: string; step: StepSpan }[];
  transfers: { from: string; transfer: Transfer }[];
}

const cache = new WeakMap<Trace, Events>();

export function eventsOf(trace: Trace): Events {
  let events = cache.get(trace);
  if (!events) {
    events = new Flattener(trace).events;
    cache.set(trace, events);
  }
  return events;
}

export function hasRun({ status }: Pick<CallSpan, 'status'>): boolean {
  return status !== 'rejected' && status !== 'pending';
}

/** An activation's own calls and transfers, without those of its sub-agents. */
export function requestsOf({ work }: Pick<Activation, 'work'>): (CallSpan | Transfer)[] {
  return work.flatMap((item) => {
    if (item.kind === 'step') return item.requests;
    return item.kind === 'call' ? [item] : [];
  });
}

/** Whether control came to this branch from another, rather than with a new task. */
export function isContinuation({ activations }: Branch): boolean {
  return (activations[0]?.arrivals.length ?? 0) > 0;
}

/** An activation's answer, as the app got it. */
export function answerOf({ answer, isJson }: Activation): unknown {
  return isJson ? jsonIn(String(answer)) : answer;
}

/** A graph's node can finish without saying anything. */
export function isSilent(activation: Activation | undefined): boolean {
  return activation?.status === 'answered' && !activation.reported && !('answer' in activation);
}

/** A call and the agents that its guardrails ran, in the order in which they started. */
export function withGuardrails(call: CallSpan): (CallSpan | Branch)[] {
  return [call, ...(call.guardrails ?? [])].sort((a, b) => a.start - b.start);
}

export function callsOf(activation: Activation): CallSpan[] {
  return requestsOf(activation).filter((request) => request.kind === 'call');
}

/** The calls that code made outside any agent or tool. One that a model asked for is left to that model's step. */
export function topLevelCalls(trace: Trace): CallSpan[] {
  const outside = new Set(trace.outsideCalls);
  return eventsOf(trace).tools.flatMap(({ call, place }) => (outside.has(call) && !place.parent ? call : []));
}

class Flattener {
  readonly events: Events = { all: [], agents: [], tools: [], handoffs: [], delegations: [], steps: [], transfers: [] };
  readonly #activations = new Map<number, Activation>();
  /** The step in which each activation's model asked for the handoff that it got. */
  readonly #transferSteps = new Map<Activation, Place>();
  /** The tools that unseen code's models have asked for, and that no call outside the agents has answered yet. */
  readonly #rawRequests: string[] = [];

  /** The calls that tools' own code made, by the `start` of the outer call, and those that have been listed there. */
  readonly #inner = new Map<number, CallSpan[]>();
  readonly #listed = new Set<CallSpan>();

  constructor({ branches, outsideCalls }: Trace) {
    this.#noteInner(outsideCalls ?? []);
    for (const item of outsideCalls ? [...branches, ...outsideCalls].sort((a, b) => a.start - b.start) : branches) {
      if (item.kind === 'branch') this.#branch(item, undefined, undefined);
      else if (!this.#listed.has(item)) this.#outsideCall(item);
    }
  }

  #noteInner(work: Activation['work']): void {
    for (const item of work)
      if (item.kind === 'call' && item.within !== undefined) append(this.#inner, item.within, item);
  }

  /** Where a model asked for the call, its step has it already. */
  #outsideCall(call: CallSpan): void {
    const asked = this.#rawRequests.indexOf(call.name);
    if (asked >= 0) this.#rawRequests.splice(asked, 1);
    else this.#call(call, placeIn(undefined, call.start, call.end), UNNAMED);
  }

  #add<Event extends TraceEvent>(list: Event[], event: Event): void {
    list.push(event);
    this.events.all.push(event);
  }

  #branch(branch: Branch, within: Place | undefined, parent: string | undefined): void {
    const place = placeIn(within, branch.start, branch.end);
    const first = branch.activations[0];
    const last = branch.activations.at(-1);
    if (first && last && isContinuation(branch)) {
      const sources = first.arrivals.map(({ from }) => from);
      const continued =
        parent === undefined ? [] : this.events.delegations.filter((other) => sources.includes(other.last.id));
      for (const delegation of continued) delegation.last = last;
    } else if (parent !== undefined && first && last) {
      this.#add(this.events.delegations, {
        kind: 'delegate',
        place,
        from: parent,
        to: first.agent,
        branch,
        first,
        last,
      });
    }
    for (const [index, activation] of branch.activations.entries()) {
      this.#activations.set(activation.id, activation);
      this.#arrivals(activation, place, index);
      const own = placeIn(place, index);
      this.#add(this.events.agents, { kind: 'agent', place: own, activation, branch, parent });
      this.#noteInner(activation.work);
      for (const item of activation.work) {
        if (item.kind === 'call' && this.#listed.has(item)) continue;
        if (item.kind === 'branch') this.#branch(item, own, activation.agent);
        else if (item.kind === 'call') this.#guardedCall(item, placeIn(own, item.start, item.end), activation.agent);
        else this.#step(item, placeIn(own, item.start, item.end), activation);
      }
    }
  }

  #arrivals(target: Activation, branch: Place, index: number): void {
    for (const { from, via } of target.arrivals) {
      const source = this.#activations.get(from);
      if (!source || source.agent === target.agent) continue;
      // A model's handoff is parallel to the calls of its turn: the model chose it without their results.
      const step = via === 'model' ? this.#transferSteps.get(source) : undefined;
      const place = step ? placeIn(step, 0) : placeIn(branch, index - 0.5);
      this.#add(this.events.handoffs, {
        kind: 'handoff',
        place,
        from: source.agent,
        to: target.agent,
        via,
        source,
        target,
      });
    }
  }

  #step(step: StepSpan, place: Place, activation: Activation): void {
    this.events.steps.push({ agent: activation.agent, step });
    for (const request of step.requests) {
      if (request.kind === 'call') {
        if (step.raw) this.#rawRequests.push(request.name);
        this.#guardedCall(request, placeIn(place, 0), activation.agent);
        continue;
      }
      this.events.transfers.push({ from: activation.agent, transfer: request });
      if (request.status === 'taken') this.#transferSteps.set(activation, place);
    }
  }

  #guardedCall(call: CallSpan, place: Place, by: string): void {
    for (const item of withGuardrails(call)) {
      if (item.kind === 'branch') this.#branch(item, place, by);
      else this.#call(item, call.guardrails ? placeIn(place, item.start, item.end) : place, by);
    }
  }

  #call(call: CallSpan, place: Place, by: string): void {
    this.#add(this.events.tools, { kind: 'tool', place, by, call });
    const inner = this.#inner.get(call.start);
    this.#inner.delete(call.start);
    for (const item of inner ? [...call.branches, ...inner].sort((a, b) => a.start - b.start) : call.branches) {
      if (item.kind === 'branch') this.#branch(item, place, by);
      else {
        this.#listed.add(item);
        this.#call(item, placeIn(place, item.start, item.end), by);
      }
    }
  }
}
