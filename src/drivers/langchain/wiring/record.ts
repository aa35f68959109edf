import type { Session } from '../../../session/session.ts';
import { keyOf, type Parts, partsOf } from '../../../trace/graph.ts';
import { shapeOf } from '../graph/shape.ts';
import type { Graph } from '../types.ts';
import { Revealed } from './observed.ts';
import { Reader } from './read.ts';

/** What a graph declares, by the name and the peers that it runs with. */
const readings = new WeakMap<object, Map<string, Parts>>();

/** Has the trace tell what a graph holds, wherever it runs. `agent` is its name, if it is one agent. */
export function noteWiring(session: Session, graph: Graph, agent: string | undefined, peers: string[]): void {
  const { nodes, builder } = graph;
  const key = JSON.stringify([agent, peers]);
  const cached = readings.get(nodes) ?? new Map<string, Parts>();
  const read = (revealed?: Revealed): Parts => {
    const reader = new Reader(revealed);
    if (agent !== undefined) reader.agent(agent, shapeOf(graph).tools, peers, shapeOf(graph).builtIn);
    else if (builder) reader.nodes(graph, peers);
    return partsOf(reader.graph);
  };
  const declared = cached.get(key) ?? read();
  readings.set(nodes, cached.set(key, declared));

  const noted = session.slot('langchain-wiring', () => new Set<Parts>());
  if (noted.has(declared)) return;
  noted.add(declared);
  session.beforeSeal.push(() => {
    const revealed = Revealed.in(session);
    const { parts, builtIn } = revealed.isEmpty ? declared : read(revealed);
    const kept = new Set(parts.map(keyOf));
    const ruledOut = declared.parts.filter((part) => !kept.has(keyOf(part)));
    session.recorder.noteWiring({ expected: parts, builtIn, ruledOut });
  });
}
