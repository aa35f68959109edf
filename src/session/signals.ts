/**
 * A run's signal, and those that abort with it. `AbortSignal.any` would keep each one alive for as long as a framework
 * leaves a listener on it, which on Node.js 20 is for good.
 */
export class Signals {
  readonly #controllers = [new AbortController()];
  readonly main: AbortSignal = (this.#controllers[0] as AbortController).signal;
  readonly #joined = new Map<AbortSignal, { signal: AbortSignal; onAbort(): void }>();

  /** For a framework that piles listeners on the signal that it is given. */
  fresh(): AbortSignal {
    return this.#follower().signal;
  }

  /** A signal that aborts with the run, or with `other`. */
  with(other: AbortSignal | undefined): AbortSignal {
    if (other === undefined || other === this.main) return this.main;
    if (other.aborted) return other;
    let joined = this.#joined.get(other);
    if (!joined) {
      const controller = this.#follower();
      joined = { signal: controller.signal, onAbort: () => controller.abort(other.reason) };
      other.addEventListener('abort', joined.onAbort);
      this.#joined.set(other, joined);
    }
    return joined.signal;
  }

  abort(reason: unknown): void {
    for (const controller of this.#controllers) controller.abort(this.main.aborted ? this.main.reason : reason);
    this.release();
  }

  /** Takes our listeners off the app's signals. */
  release(): void {
    for (const [other, { onAbort }] of this.#joined) other.removeEventListener('abort', onAbort);
    this.#joined.clear();
  }

  #follower(): AbortController {
    const controller = new AbortController();
    if (this.main.aborted) controller.abort(this.main.reason);
    else this.#controllers.push(controller);
    return controller;
  }
}
