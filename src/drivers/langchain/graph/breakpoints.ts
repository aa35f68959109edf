import type { Config, Graph } from '../types.ts';

/** Tells whether a graph has stopped at a breakpoint. LangGraph says so only in some stream modes, and early releases in none. */
export class Breakpoints {
  /** The nodes of the latest superstep. LangGraph prepares them before it looks at `interruptBefore`. */
  #nodes: string[] = [];
  #hasStarted = false;

  notePrepared(node: string): void {
    if (this.#hasStarted) this.#nodes = [];
    this.#hasStarted = false;
    this.#nodes.push(node);
  }

  noteStarted(): void {
    this.#hasStarted = true;
  }

  /** Call this once each time that the graph stops. */
  wasHit(graph: Graph, config: Config): boolean {
    const option = this.#hasStarted ? 'interruptAfter' : 'interruptBefore';
    const names = config[option] ?? graph[option] ?? [];
    return this.#nodes.splice(0).some((node) => names === '*' || names.includes(node));
  }
}
