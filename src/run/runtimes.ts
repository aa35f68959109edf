import type { Driver, Outcome, ResultReader, Runtime } from '../drivers/kit/driver.ts';
import { chunksOf, drainChunks } from '../drivers/kit/streams.ts';
import { DRIVERS } from '../drivers/registry.ts';
import type { Session } from '../session/session.ts';
import type { Prompt } from '../trace/types.ts';
import { isAsyncIterable, isError, tagOf } from '../trace/values.ts';

/** The running parts of all drivers. They load with the first run, which keeps them out of a cold import. */
export class Runtimes {
  static #loading: Promise<Runtimes> | undefined;
  readonly #all: Runtime[];

  private constructor(all: Runtime[]) {
    this.#all = all;
  }

  static load(): Promise<Runtimes> {
    Runtimes.#loading ??= (async () => {
      const all: Runtime[] = [];
      // In turn, because Jest cannot link modules that two imports share at once.
      for (const driver of DRIVERS) all.push((await driver.load()).runtime);
      return new Runtimes(all);
    })();
    return Runtimes.#loading;
  }

  of(driver: Driver): Runtime {
    return this.#all[DRIVERS.indexOf(driver)] as Runtime;
  }

  /** Hooks every framework that the team may use, and has its own driver check it. */
  async prepare(driver: Driver, team: unknown): Promise<void> {
    for (const { hooks } of this.#all) {
      const installing = hooks?.install(driver.isOpaque === true);
      if (installing) await installing;
    }
    await this.of(driver).prepare?.(team);
  }

  /** Runs the team, and says what its errors mean where a framework's own words would mislead. */
  async start(driver: Driver, team: unknown, prompt: Prompt, session: Session): Promise<Outcome> {
    try {
      return await this.of(driver).start(team, prompt, session, this.#readResult);
    } catch (error) {
      if (isCapError(error)) return { text: '', status: 'step-limit' };
      const isVague = isError(error) && this.#all.some((runtime) => runtime.hidesCause?.(error));
      throw isVague ? (session.lastFailure ?? error) : error;
    } finally {
      for (const { hooks } of this.#all) hooks?.checkInstalled?.();
    }
  }

  readonly #readResult: ResultReader = async (value, session) => {
    for (const runtime of this.#all) {
      const outcome = runtime.readResult?.(value, session);
      if (outcome) return outcome;
    }
    if (tagOf(value) === 'Response')
      return { ...(await drainChunks(chunksOf(value as Response), session)), response: value };
    if (!isAsyncIterable(value)) return undefined;
    const outcome = await drainChunks(value, session);
    const chunks = outcome.output;
    return (Array.isArray(chunks) && this.#all.flatMap((runtime) => runtime.readChunks?.(chunks) ?? [])[0]) || outcome;
  };
}

/** Whether any framework threw this because its step cap was reached. */
export function isCapError(error: unknown): boolean {
  return isError(error) && DRIVERS.some((driver) => driver.isCapError?.(error));
}
