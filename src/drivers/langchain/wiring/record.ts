import type { Session } from '../../../session/session.ts';
import { keyOf, type Parts, partsOf, uniqueParts } from '../../../trace/graph.ts';
import { shapeOf } from '../graph/shape.ts';
import type { Graph } from '../types.ts';
import { ObservedWiring } from './observed.ts';
import { GraphReader } from './read.ts';

/** What a graph declares, by the name and the peers that it runs with. */
const readings = new WeakMap<object, Map<string, Parts>>();

/** Records the graph's declared nodes and edges in the trace. `agent` is the graph's name, if it is one agent. */
export function recordWiring(session: Session, graph: Graph, agent: string | undefined, peers: string[]): void {
  const { nodes, builder } = graph;
  const place = JSON.stringify([agent, peers]);
  const cached = readings.get(nodes) ?? new Map<string, Parts>();
  const read = (observed?: ObservedWiring): Parts => {
    const reader = new GraphReader(observed);
    if (agent !== undefined) reader.agent(agent, shapeOf(graph).tools, peers, shapeOf(graph).builtIn);
    else if (builder) reader.nodes(graph, peers);
    return partsOf(reader.graph);
  };
  const declared = cached.get(place) ?? read();
  readings.set(nodes, cached.set(place, declared));

  const noted = session.slot('langchain-wiring', () => new Set<Parts>());
  if (noted.has(declared)) return;
  noted.add(declared);
  session.onSeal('infer', () => {
    const { parts, builtIn } = read(ObservedWiring.in(session));
    const kept = new Set(parts.map(keyOf));
    const ruledOut = declared.parts.filter((part) => !kept.has(keyOf(part)));
    session.recorder.recordWiring({
      expected: uniqueParts(parts),
      builtIn: uniqueParts(builtIn),
      ruledOut: uniqueParts(ruledOut),
    });
  });
}
