import { type AgentEvent, callsOf, type Events, type HandoffEvent, type ToolEvent } from '../../src/trace/events.ts';
import { lastToEnd } from '../../src/trace/order.ts';
import { print } from '../../src/trace/print.ts';
import type { Activation, Branch, CallSpan } from '../../src/trace/types.ts';
import { append } from '../../src/trace/values.ts';

export interface Cycle {
  /** The agents in order, without the first one again. */
  agents: string[];
  count: number;
  handoffs: HandoffEvent[];
}

/** What a path of handoffs has done since its last new tool call. */
interface Walk {
  path: string[];
  cycles: Map<string, Cycle>;
  calls: Set<string>;
}

const signatures = new WeakMap<CallSpan, string>();

export function signatureOf(agent: string, call: CallSpan): string {
  if (!signatures.has(call)) {
    // A wrapper's own output holds call ids, and may lack the answer.
    const output = call.wrapper ? call.branches.map(({ activations }) => activations.at(-1)?.answer) : call.output;
    const parts = [agent, call.name, call.status, print(call.input), print(output), call.error?.message];
    signatures.set(call, JSON.stringify(parts));
  }
  return signatures.get(call) as string;
}

/** Whether the run saw enough of a call to tell it from another. */
export function isObserved({ call }: ToolEvent): boolean {
  return 'input' in call && (call.status !== 'ok' || 'output' in call);
}

/** The cycle of handoffs that went round most often with no new tool call in between. */
export function worstCycle(events: Events): Cycle | undefined {
  const arrivals = new Map<Activation, HandoffEvent[]>();
  for (const handoff of events.handoffs) append(arrivals, handoff.target, handoff);
  // Parallel branches are no repetition of each other, so each goes on from a copy of the walk that led to it.
  const walks = new Map<Branch, Walk>();
  const topLevel = [...new Set(events.agents.filter(({ parent }) => parent === undefined).map(({ branch }) => branch))];
  let worst: Cycle | undefined;

  for (const event of events.agents) {
    const walk = walks.get(event.branch) ?? walkInto(event, topLevel, walks);
    walks.set(event.branch, walk);
    const cycle = stepTo(walk, event.activation.agent, arrivals.get(event.activation) ?? []);
    if (cycle && cycle.count > (worst?.count ?? 0)) worst = cycle;
    for (const signature of signaturesUnder(event.activation)) {
      if (walk.calls.has(signature)) continue;
      walk.calls.add(signature);
      walk.cycles.clear();
      walk.path = [event.activation.agent];
    }
  }
  return worst;
}

function walkInto({ branch, parent }: AgentEvent, topLevel: Branch[], walks: Map<Branch, Walk>): Walk {
  const before =
    parent === undefined ? lastToEnd(topLevel, branch.start).flatMap((other) => walks.get(other) ?? []) : [];
  // Progress in any of the branches that join here is progress.
  const [least] = before.toSorted((a, b) => a.cycles.size - b.cycles.size);
  return {
    path: [...(least?.path ?? [])],
    cycles: new Map(least?.cycles),
    calls: new Set(before.flatMap(({ calls }) => [...calls])),
  };
}

function stepTo(walk: Walk, agent: string, handoffs: HandoffEvent[]): Cycle | undefined {
  if (walk.path.at(-1) === agent) return undefined;
  if (handoffs.length === 0) walk.path = [];
  const index = walk.path.indexOf(agent);
  const agents = index < 0 ? [] : walk.path.splice(index);
  walk.path.push(agent);
  if (agents.length === 0) return undefined;
  const key = JSON.stringify(agents.toSorted());
  const known = walk.cycles.get(key);
  const cycle = { agents, count: (known?.count ?? 0) + 1, handoffs: [...(known?.handoffs ?? []), ...handoffs] };
  walk.cycles.set(key, cycle);
  return cycle;
}

/** A sub-agent's new call is progress for its parent too. */
function* signaturesUnder(activation: Activation): Generator<string> {
  const calls = callsOf(activation);
  for (const call of calls) yield signatureOf(activation.agent, call);
  const branches = [
    ...calls.flatMap((call) => [...call.branches, ...(call.guardrails ?? [])]),
    ...activation.work.filter((item) => item.kind === 'branch'),
  ];
  for (const inner of branches.flatMap((branch) => branch.activations)) yield* signaturesUnder(inner);
}
