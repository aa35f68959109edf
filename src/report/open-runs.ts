import { joinTurns } from '../conversation/join.ts';
import type { OpenRun } from '../run/collector.ts';
import { seal } from '../session/seal.ts';
import type { Session } from '../session/session.ts';
import type { Branch, Trace } from '../trace/types.ts';

export type Send = (trace: Trace) => void;

interface Watched {
  test: unknown;
  sendSoFar(): void;
}

/** The runs that have not ended. A test's timeout does not stop them, so their trace so far is all that it can show. */
export class OpenRuns {
  readonly #open = new Set<Watched>();
  /** By the recorder of a conversation's latest turn. */
  readonly #turns = new WeakMap<object, Trace[]>();
  readonly #cutOffIds = new WeakMap<Trace, number>();

  /** Gives a function to call with the finished trace. `send` is called only if `test` ends before that. */
  watch(run: OpenRun, test: unknown, id: number, send: Send): (trace: Trace) => void {
    const { recorder, options } = run.session;
    const earlier = (options.earlierTurn && this.#turns.get(options.earlierTurn)) ?? [];
    const end = this.#watch(test, id, () => {
      const trace = traceSoFar(run.session);
      run.annotate(trace);
      send(earlier.length > 0 ? joinTurns([...earlier, trace], 'timeout') : trace);
    });
    return (trace) => {
      this.#turns.set(recorder, [...earlier, trace]);
      end(trace);
    };
  }

  /** The same for a conversation whose user is at work after these turns. */
  watchUser(turns: Trace[], test: unknown, id: number, send: Send): () => void {
    const end = this.#watch(test, id, () => send(joinTurns(turns, 'timeout')));
    return () => end(turns.at(-1) as Trace);
  }

  /** Sends the open runs of the tests that have ended. */
  cutOff(hasEnded: (test: unknown) => boolean): void {
    for (const watched of this.#open) {
      if (!hasEnded(watched.test)) continue;
      this.#open.delete(watched);
      watched.sendSoFar();
    }
  }

  /** The id under which a part of this finished run has been sent, if one has. */
  cutOffAs(trace: Trace): number | undefined {
    return (trace.turns ?? [trace]).map((turn) => this.#cutOffIds.get(turn)).find((id) => id !== undefined);
  }

  #watch(test: unknown, id: number, sendSoFar: () => void): (trace: Trace) => void {
    const watched = { test, sendSoFar };
    this.#open.add(watched);
    return (trace) => {
      if (!this.#open.delete(watched)) this.#cutOffIds.set(trace, id);
    };
  }
}

/** Leaves the session as it is, since the run goes on. */
function traceSoFar({ recorder, reportedSoFar, options }: Session): Trace {
  const recorded = new Set(recorder.branches.flatMap(({ activations }) => activations.map(({ agent }) => agent)));
  const reported = reportedSoFar
    .filter(({ agent }) => !recorded.has(agent))
    .map((activation): Branch => {
      const { start, end, startMs, endMs } = activation;
      return { kind: 'branch', activations: [activation], start, end, startMs, endMs };
    });
  const branches = [...recorder.branches, ...reported].sort((a, b) => a.start - b.start);
  return seal(recorder, { status: 'timeout' }, options.name, branches);
}
