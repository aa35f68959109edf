import { afterRequire } from '../../patches/module-loaded.ts';
import { onAsyncCall, promiseHooks } from '../../patches/promise-hooks.ts';
import { onLoad } from '../../patches/symbol-for.ts';
import { sessionsAtWork } from '../../session/lost-context.ts';
import { isBun } from '../../support/bun.ts';
import { mayImportOutOfReach } from '../../support/import-now.ts';
import { fileOf } from '../../support/locate.ts';
import type { Build, Peer } from '../../support/peer.ts';
import { required } from '../../support/required.ts';
import { UsageError } from '../../support/usage-error.ts';
import type { Hooks } from './driver.ts';
import type { PrivateApi } from './private-api.ts';

/** What shows that the app has loaded a framework, is loading it, or has begun to use it. */
export interface Signs {
  /** The framework is installed if any of these packages is. */
  packages: string[];
  isLoaded(): boolean;
  /** A key that each build of the framework gives `Symbol.for` as it loads, and that the framework asks for at no other time. */
  loadKey: string;
  /** The names of the async functions with which an app starts the framework's work. */
  entries: string[];
  /** The entries, as `Class.method`, that are themselves hooked. Once one has begun, it is too late to hook it. */
  hookedEntries?: RegExp;
  /** Whether the hooks also keep a bundled copy from running a stubbed tool, so that its loading counts too. */
  guardsCopies?: boolean;
  /** Whether only the app may load it. */
  isLeftToApp?: boolean;
}

/** The hooks of a framework, which takes up to a second to load, and so is loaded only once the app has loaded it. */
export class LazyHooks<Module> implements Hooks {
  readonly #peer: Peer<Module>;
  readonly #api: PrivateApi;
  readonly #signs: Signs;
  /** Matches the files of the package, and of the others in its scope. */
  readonly #files: RegExp;
  /** The builds that the app loaded while no run was at work. */
  readonly #unhooked = new Set<Build>();
  /** The function that hooks each build that is being watched. Any code may ask for the load key, any number of times. */
  readonly #watched = new Map<Build, () => void>();
  #isInstalled: boolean | undefined;
  #isUnknown: boolean | undefined;

  constructor(peer: Peer<Module>, api: PrivateApi, signs: Signs) {
    this.#peer = peer;
    this.#api = api;
    this.#signs = signs;
    this.#files = new RegExp(`[\\\\/]node_modules[\\\\/]${api.name.split('/')[0]}[\\\\/](?!.*node_modules)`);
  }

  get isInstalled(): boolean {
    if (this.#isInstalled === undefined) {
      this.#isInstalled = this.#signs.packages.some(fileOf);
      if (this.#isInstalled) onLoad(this.#signs.loadKey, (file) => this.#loading(file));
    }
    return this.#isInstalled;
  }

  install(isOpaque: boolean): Promise<void> | undefined {
    const mayPreload = this.isInstalled && !this.#signs.isLeftToApp;
    if (this.#peer.wasTried || this.#unhooked.has('import') || this.#signs.isLoaded()) return this.#peer.hook();
    const isLinked = (file: string): boolean => file !== '' && !file.includes('node_modules');
    // A release that we have not tested may give other signs, and the files of a linked one are outside node_modules.
    // Under Bun, nothing shows a call that comes as the framework loads.
    this.#isUnknown ??= isBun || this.#api.isUntested || this.#signs.packages.map(fileOf).some(isLinked);
    return mayPreload && (this.#isUnknown || (isOpaque && mayImportOutOfReach())) ? this.#peer.hook() : undefined;
  }

  catchUp(): void {
    for (const build of this.#unhooked) this.#hookBeforeUse(build)();
    this.#unhooked.clear();
  }

  checkInstalled(): void {
    if (!this.#peer.wasTried && (this.#unhooked.size > 0 || this.#signs.isLoaded())) throw this.#tooLate();
  }

  /** The framework is being evaluated, so its classes can be reached only once that has ended. */
  #loading(file: string): void {
    // Another package may hold a bundled copy, as Mastra does of the AI SDK.
    if (!this.#signs.guardsCopies && !this.#files.test(file)) return;
    const build = file in required().cache ? 'require' : 'import';
    if (sessionsAtWork().length === 0) return void this.#unhooked.add(build);
    const hook = this.#hookBeforeUse(build);
    if (build === 'require') afterRequire(this.#files, hook);
    // This comes ahead of the code that awaits the import.
    Promise.resolve().then(hook);
  }

  /**
   * Gives the function that hooks a build. The app may call the framework before that, as from the top level of a module:
   * the build is then hooked as the call begins, or else the run stops.
   */
  #hookBeforeUse(build: Build): () => void {
    const watched = this.#watched.get(build);
    if (watched) return watched;
    const watchers: (() => void)[] = [];
    let state: 'open' | 'hooking' | 'done' = 'open';
    const finish = (): void => {
      state = 'done';
      if (this.#watched.get(build) === hook) this.#watched.delete(build);
      for (const stop of watchers.splice(0)) stop();
    };
    const fail = (): void => {
      finish();
      for (const session of sessionsAtWork()) session.stop(this.#tooLate());
    };
    const attempt = (): boolean => {
      if (state !== 'open') return true;
      state = 'hooking';
      try {
        state = this.#peer.hookNow(build) ? 'done' : 'open';
      } catch {
        fail();
      }
      if (state === 'done') finish();
      return state === 'done';
    };
    watchers.push(
      onAsyncCall(this.#files, this.#signs.entries, (call) => {
        if (state === 'open' && (!attempt() || this.#signs.hookedEntries?.test(call))) fail();
      }),
    );
    const hook = (): void => {
      if (attempt() || watchers.length > 1) return;
      // Another import is loading one of the modules, and the app may go on as soon as that has ended.
      watchers.push(promiseHooks().onBefore(attempt) as () => void);
      Promise.resolve(this.#peer.hook()).then(finish, fail);
    };
    this.#watched.set(build, hook);
    return hook;
  }

  #tooLate(): UsageError {
    return new UsageError(
      `${this.#signs.packages[0]} was first imported during the run, too late to trace its agents. Import it at the top of the test file.`,
    );
  }
}
