import { append, isObject } from '../../../trace/values.ts';
import type { NodeActivation } from './node-activation.ts';

interface Edge {
  from: () => NodeActivation[];
  /** What a `Send` gives its node, by which that task is known. */
  send?: unknown;
}

/** The edges that a graph has taken, and whose nodes have yet to run. Plain edges emit no event, but each is a write. */
export class Edges {
  readonly #due = new Map<string, Edge[]>();
  readonly #started = new Set<string>();
  #written: [string, Edge][] = [];

  /** `triggered` has the nodes that a write to each channel starts. */
  write(from: Edge['from'], [channel, value]: [string, unknown], triggered: Map<string, string[]>): void {
    for (const node of triggered.get(channel) ?? []) this.add(from, node);
    if (isObject(value) && (channel === '__pregel_tasks' || (value.lg_name === 'Send' && channel.startsWith('__'))))
      this.#written.push([String(value.node), { from, send: value.args }]);
  }

  add(from: Edge['from'], to: string): void {
    this.#written.push([to, { from }]);
  }

  /** A node that this superstep has an edge to. */
  get nextNode(): string | undefined {
    return this.#written.map(([node]) => node).sort()[0];
  }

  /** What a superstep wrote takes effect in the next. A join keeps its edges until its node runs. */
  advance(): void {
    for (const node of this.#started) this.#due.delete(node);
    this.#started.clear();
    for (const [node, edge] of this.#written) append(this.#due, node, edge);
    this.#written = [];
  }

  /** The agents whose edges led to this task, in the order in which they started. */
  sourcesOf(node: string, input: unknown): NodeActivation[] {
    this.#started.add(node);
    const edges = this.#due.get(node) ?? [];
    const sent = edges.filter(({ send }) => send !== undefined && send === input);
    const agents = new Set((sent.length > 0 ? sent : edges).flatMap(({ from }) => from()));
    return [...agents].sort((a, b) => a.branch.branch.start - b.branch.branch.start);
  }
}
