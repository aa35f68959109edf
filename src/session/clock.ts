// Fake timers replace the global `performance`, but not that of node:perf_hooks.
import { performance } from 'node:perf_hooks';
import type { Span } from '../trace/types.ts';

/** The end of a span that has not ended. */
export const OPEN = Infinity;

/** A run's time: ticks for order, and milliseconds for people. */
export class Clock {
  readonly #origin = performance.now();
  readonly startedAt: number = Math.round(performance.timeOrigin + this.#origin);
  #tick = 0;

  elapsedMs(): number {
    return Math.round((performance.now() - this.#origin) * 100) / 100;
  }

  /** A span that starts and ends now. */
  point(): Span {
    const ms = this.elapsedMs();
    this.#tick++;
    return { start: this.#tick, end: this.#tick, startMs: ms, endMs: ms };
  }

  open(): Span {
    return Object.assign(this.point(), { end: OPEN });
  }

  close(span: Span): void {
    span.end = ++this.#tick;
    span.endMs = this.elapsedMs();
  }
}
