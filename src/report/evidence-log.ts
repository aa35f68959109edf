import type { Trace } from '../trace/types.ts';
import { markable } from './markable.ts';
import type { Evidence } from './records.ts';

type Receive = (evidence: Evidence) => void;
type Address = Pick<Evidence, 'run' | 'turn'>;

/** Tells the reporter which runs were quoted. A trace is known by its `branches`, which its shallow copies share. */
export class EvidenceLog {
  readonly #receiver: () => Receive;
  readonly #addresses = new WeakMap<object, Address>();
  /** A turn's error is written before its conversation is collected, and most runs of a search never are. */
  readonly #waiting = new WeakMap<object, Omit<Evidence, keyof Address>[]>();

  constructor(receiver: () => Receive) {
    this.#receiver = receiver;
  }

  register(trace: Trace, run: number, receive: Receive): void {
    const add = ({ branches }: Trace, address: Address): void => {
      this.#addresses.set(branches, address);
      for (const quote of this.#waiting.get(branches) ?? []) receive({ ...address, ...quote });
      this.#waiting.delete(branches);
    };
    add(trace, { run });
    for (const [index, turn] of trace.turns?.entries() ?? []) add(turn, { run, turn: index });
  }

  /** The evidence goes to the current test, which may not be the one that made the run. */
  note(trace: Trace, marked: readonly object[], excerpt?: string): void {
    const wanted = new Set(marked);
    const quote = { excerpt, marks: markable(trace).flatMap((subject, index) => (wanted.has(subject) ? index : [])) };
    const address = this.#addresses.get(trace.branches);
    if (address) this.#receiver()({ ...address, ...quote });
    else this.#waiting.set(trace.branches, [...(this.#waiting.get(trace.branches) ?? []), quote]);
  }
}
