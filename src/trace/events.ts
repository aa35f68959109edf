import { UNNAMED } from './names.ts';
import { type Place, placeIn } from './order.ts';
import type { Activation, Branch, CallSpan, HandoffVia, StepSpan, Trace, Transfer } from './types.ts';
import { append, getOrAdd, jsonIn } from './values.ts';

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

/** A trace as flat lists, in the order of its outline. No entry happened before one that is listed ahead of it. */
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
  return getOrAdd(cache, trace, () => flatten(trace));
}

export function hasRun({ status }: Pick<CallSpan, 'status'>): boolean {
  return status !== 'rejected' && status !== 'pending';
}

/** An activation's own calls and transfers, without those of its sub-agents. */
export function requestsOf({ work }: Pick<Activation, 'work'>): (CallSpan | Transfer)[] {
  return work.filter((item) => item.kind !== 'branch').flatMap((item) => (item.kind === 'step' ? item.requests : item));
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

function flatten({ branches, outsideCalls }: Trace): Events {
  const events: Events = { all: [], agents: [], tools: [], handoffs: [], delegations: [], steps: [], transfers: [] };
  const activations = new Map<number, Activation>();
  /** The step in which each activation's model asked for the handoff that it got. */
  const transferSteps = new Map<Activation, Place>();
  /** The tools that unseen code's models have asked for, and that no call outside the agents has answered yet. */
  const rawRequests: string[] = [];
  /** The calls that tools' own code made, by the `start` of the outer call, and those that have been listed there. */
  const innerCalls = new Map<number, CallSpan[]>();
  const listed = new Set<CallSpan | Branch>();

  noteInnerCalls(outsideCalls ?? []);
  for (const item of outsideCalls ? [...branches, ...outsideCalls].sort((a, b) => a.start - b.start) : branches) {
    if (listed.has(item)) continue;
    if (item.kind === 'branch') addBranch(item, undefined, undefined);
    // Where a model asked for the call, its step has it already.
    else if (rawRequests.includes(item.name)) rawRequests.splice(rawRequests.indexOf(item.name), 1);
    else addCall(item, placeIn(undefined, item.start, item.end), UNNAMED);
  }
  return events;

  function noteInnerCalls(work: Activation['work']): void {
    for (const item of work)
      if (item.kind === 'call' && item.within !== undefined) append(innerCalls, item.within, item);
  }

  function add<Event extends TraceEvent>(list: Event[], event: Event): void {
    list.push(event);
    events.all.push(event);
  }

  function addBranch(branch: Branch, within: Place | undefined, parent: string | undefined): void {
    const place = placeIn(within, branch.start, branch.end);
    const first = branch.activations[0];
    const last = branch.activations.at(-1);
    if (parent !== undefined && first && last) {
      const sources = first.arrivals.map(({ from }) => from);
      if (!isContinuation(branch))
        add(events.delegations, { kind: 'delegate', place, from: parent, to: first.agent, branch, first, last });
      else
        for (const delegation of events.delegations) if (sources.includes(delegation.last.id)) delegation.last = last;
    }
    for (const [index, activation] of branch.activations.entries()) {
      activations.set(activation.id, activation);
      addHandoffsTo(activation, place, index);
      const agentPlace = placeIn(place, index);
      add(events.agents, { kind: 'agent', place: agentPlace, activation, branch, parent });
      noteInnerCalls(activation.work);
      for (const item of activation.work) {
        if (item.kind === 'branch') addBranch(item, agentPlace, activation.agent);
        else if (item.kind === 'step') addStep(item, placeIn(agentPlace, item.start, item.end), activation);
        else if (!listed.has(item)) addGuardedCall(item, placeIn(agentPlace, item.start, item.end), activation.agent);
      }
    }
  }

  function addHandoffsTo(target: Activation, branch: Place, index: number): void {
    for (const { from, via } of target.arrivals) {
      const source = activations.get(from);
      if (!source || source.agent === target.agent) continue;
      // A model's handoff is parallel to the calls of its turn: the model chose it without their results.
      const step = via === 'model' ? transferSteps.get(source) : undefined;
      const place = step ? placeIn(step, 0) : placeIn(branch, index - 0.5);
      add(events.handoffs, { kind: 'handoff', place, from: source.agent, to: target.agent, via, source, target });
    }
  }

  function addStep(step: StepSpan, place: Place, activation: Activation): void {
    events.steps.push({ agent: activation.agent, step });
    for (const request of step.requests) {
      if (request.kind === 'call') {
        if (step.raw && !request.isTraced) rawRequests.push(request.name);
        addGuardedCall(request, placeIn(place, 0), activation.agent);
      } else {
        events.transfers.push({ from: activation.agent, transfer: request });
        if (request.status === 'taken') transferSteps.set(activation, place);
      }
    }
  }

  function addGuardedCall(call: CallSpan, place: Place, by: string): void {
    for (const item of withGuardrails(call)) {
      if (item.kind === 'branch') addBranch(item, place, by);
      else addCall(item, call.guardrails ? placeIn(place, item.start, item.end) : place, by);
    }
  }

  function addCall(call: CallSpan, place: Place, by: string): void {
    add(events.tools, { kind: 'tool', place, by, call });
    const inner = innerCalls.get(call.start);
    innerCalls.delete(call.start);
    for (const item of inner ? [...call.branches, ...inner].sort((a, b) => a.start - b.start) : call.branches) {
      if (item.kind === 'branch') addBranch(item, place, by);
      else {
        listed.add(item);
        addCall(item, placeIn(place, item.start, item.end), by);
      }
    }
  }
}
