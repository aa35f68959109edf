import { fileOf, type Peer } from '../../support/peer.ts';
import { UsageError } from '../../support/usage-error.ts';
import type { Hooks } from './driver.ts';
import type { Needs } from './needs.ts';

/** The hooks of a framework that takes a second to load, and so is loaded only where the app may use it. */
export class LazyHooks<Module> implements Hooks {
  readonly #peer: Peer<Module>;
  readonly #needs: Needs;
  readonly #packages: string[];
  readonly #mark: symbol;
  #isInstalled: boolean | undefined;
  #isUntested: boolean | undefined;

  /** Any of `packages` brings the framework. It puts the symbol `mark` on `globalThis` when the app loads it. */
  constructor(peer: Peer<Module>, needs: Needs, packages: string[], mark: string) {
    this.#peer = peer;
    this.#needs = needs;
    this.#packages = packages;
    this.#mark = Symbol.for(mark);
  }

  install(isOpaque: boolean): Promise<void> | undefined {
    this.#isInstalled ??= this.#packages.some(fileOf);
    // A release that we have not tested may set another mark.
    this.#isUntested ??= this.#needs.isUntested;
    const isWanted = this.#mark in globalThis || (this.#isInstalled && (isOpaque || this.#isUntested));
    return isWanted ? this.#peer.hook() : undefined;
  }

  checkInstalled(): void {
    if (this.#peer.wasTried || !(this.#mark in globalThis)) return;
    throw new UsageError(
      `${this.#packages[0]} was first imported during the run, too late to trace its agents. Import it at the top of the test file.`,
    );
  }
}
