import type { Session } from '../../../session/session.ts';
import { keyOf, type Parts, partsOf, uniqueParts } from '../../../trace/graph.ts';
import type { Wiring } from '../../../trace/types.ts';
import type { Graph } from '../types.ts';
import { type ObservedWiring, observedIn } from './observed.ts';
import { GraphReader } from './read.ts';

interface Reading {
  declared: Parts;
  /** The wiring of the last run, and what that run observed. Most runs observe the same, and so can share it. */
  last?: { facts: unknown[]; wiring: Omit<Wiring, 'known'> };
}

/** What a graph declares, by the name and the peers that it runs with. */
const readings = new WeakMap<object, Map<string, Reading>>();

/** Records the graph's declared nodes and edges in the trace. `agent` is the graph's name, if it is one agent. */
export function recordWiring(session: Session, graph: Graph, agent: string | undefined, peers: string[]): void {
  const { nodes, builder } = graph;
  const key = JSON.stringify([agent, peers]);
  const cached = readings.get(nodes) ?? new Map<string, Reading>();
  const read = (observed?: ObservedWiring): Parts => {
    const reader = new GraphReader(observed);
    if (agent !== undefined) reader.agent(agent, graph, peers);
    else if (builder) reader.nodes(graph, peers);
    return partsOf(reader.graph);
  };
  const reading = cached.get(key) ?? { declared: read() };
  readings.set(nodes, cached.set(key, reading));

  const noted = session.slot('langchain-wiring', () => new Set<Reading>());
  if (noted.has(reading)) return;
  noted.add(reading);
  session.onSeal('infer', () => {
    const observed = observedIn(session);
    const { facts } = observed;
    if (reading.last?.facts.length !== facts.length || reading.last.facts.some((fact, index) => fact !== facts[index]))
      reading.last = { facts, wiring: compare(reading.declared, read(observed)) };
    session.recorder.recordWiring(reading.last.wiring);
  });
}

function compare(declared: Parts, { parts, builtIn }: Parts): Omit<Wiring, 'known'> {
  const kept = new Set(parts.map(keyOf));
  const ruledOut = declared.parts.filter((part) => !kept.has(keyOf(part)));
  return { expected: uniqueParts(parts), builtIn: uniqueParts(builtIn), ruledOut: uniqueParts(ruledOut) };
}
