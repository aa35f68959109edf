import { eventsOf } from '../trace/events.ts';
import type { Trace } from '../trace/types.ts';
import type { Evidence } from './records.ts';

type Receive = (evidence: Evidence) => void;
type Address = Pick<Evidence, 'run' | 'turn'>;

/** Tells the reporter which runs were quoted. A trace is known by its `branches`, which its shallow copies share. */
export class EvidenceLog {
  readonly #addresses = new WeakMap<object, Address>();
  /** A turn's error is written before its conversation is collected, and most runs of a search never are. */
  readonly #waiting = new WeakMap<object, Omit<Evidence, keyof Address>[]>();

  register({ branches, turns = [] }: Trace, address: Address, receive: Receive): void {
    this.#addresses.set(branches, address);
    for (const quote of this.#waiting.get(branches) ?? []) receive({ ...address, ...quote });
    this.#waiting.delete(branches);
    for (const [index, turn] of turns.entries()) this.register(turn, { ...address, turn: index }, receive);
  }

  /** `receive` is that of the current test, which may not be the one that made the run. */
  note(receive: Receive, trace: Trace, marked: readonly object[] = [], excerpt?: string): void {
    const wanted = new Set(marked);
    const quote = { excerpt, marks: markable(trace).flatMap((subject, index) => (wanted.has(subject) ? index : [])) };
    const address = this.#addresses.get(trace.branches);
    if (address) receive({ ...address, ...quote });
    else this.#waiting.set(trace.branches, [...(this.#waiting.get(trace.branches) ?? []), quote]);
  }
}

/** All that a message can point at. A decoded copy of the trace gives the same order, so an index can travel. */
export function markable(trace: Trace): object[] {
  const { agents, steps, tools, transfers, handoffs } = eventsOf(trace);
  return [
    trace,
    ...agents.flatMap(({ activation, branch }) => [activation, branch]),
    ...steps.map(({ step }) => step),
    ...tools.map(({ call }) => call),
    ...transfers.map(({ transfer }) => transfer),
    ...handoffs,
    ...(trace.pauses ?? []),
    ...(trace.reported?.errors ?? []),
    ...(trace.turns ?? []),
  ];
}
