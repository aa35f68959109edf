import { pathToFileURL } from 'node:url';
import { messageOf } from '../trace/capture.ts';
import { isObject } from '../trace/values.ts';
import { importNow } from './import-now.ts';
import { fileOf, importerOf, requireFor } from './locate.ts';
import { required } from './required.ts';
import { UsageError } from './usage-error.ts';

export const JEST_ESM_HINT: string =
  'Jest loads an ESM-only package only with a flag. Run it as: NODE_OPTIONS=--experimental-vm-modules npx jest';

export function needsJestFlag(error: unknown): boolean {
  if (!isObject(error)) return false;
  if (error.code === 'ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING_FLAG') return true;
  const isEsmSyntax =
    /Cannot use import statement outside a module|Unexpected token 'export'|Must use import to load ES Module/;
  return process.env.JEST_WORKER_ID !== undefined && isEsmSyntax.test(messageOf(error));
}

/**
 * Loads the app's copy of a package. Jest without its ESM flag has no `import()`, but its `require` reaches a package that has a
 * CommonJS build or that the app has Jest transform.
 */
export async function loadPeer<Module>(name: string): Promise<Module> {
  try {
    const importer = importerOf(name);
    const url = importer && (await import('import-meta-resolve')).resolve(name, pathToFileURL(importer).href);
    return await import(/* @vite-ignore */ url ?? name);
  } catch (cause) {
    if (!needsJestFlag(cause)) throw new UsageError(`Could not load ${name}: ${messageOf(cause)}`, { cause });
  }
  try {
    return requireNow(name);
  } catch (cause) {
    throw new UsageError(`Could not load ${name}. ${JEST_ESM_HINT}`, { cause });
  }
}

function requireNow<Module>(name: string): Module {
  return requireFor(name)(name);
}

/** A package's build for `import`, or for `require`. Their classes differ. */
export type Build = 'import' | 'require';

/** Gives another module of the same build, or throws why it could not be loaded. */
export type Loader = <Module>(name: string) => Module;

type Hook<Module> = (module: Module, load: Loader) => void;

/** A framework that any team may call, and that must be hooked before it does. */
export class Peer<Module> {
  wasTried = false;
  readonly #name: string;
  /** The package, and the other modules that `#hook` needs. */
  readonly #modules: string[];
  readonly #hook: Hook<Module>;
  readonly #hooked = new Set<Module>();
  #isEsmHooked = false;
  #importing: Promise<void> | undefined;
  /** The file of its CommonJS build, or `''`. */
  #file: string | undefined;

  /** `others` names the other modules that `hook` needs. They load first, since `hook` must not wait. */
  constructor(name: string, hook: Hook<Module>, others: string[] = []) {
    this.#name = name;
    this.#modules = [name, ...others];
    this.#hook = hook;
  }

  get copies(): Module[] {
    return [...this.#hooked];
  }

  /**
   * Hooks the ESM build if it is installed, and the CommonJS build if the app uses it.
   * Gives no promise once there is nothing left to do, which keeps runs cheap.
   */
  hook(): Promise<void> | undefined {
    this.wasTried = true;
    if (this.#isEsmHooked) return void this.#hookIfRequired();
    this.#importing ??= this.#importInTurn();
    return this.#importing.then(() => this.#hookIfRequired());
  }

  /** Hooks a build at once. Returns false if a module must be waited for, as while another import is loading it. */
  hookNow(build: Build): boolean {
    this.wasTried = true;
    if (build === 'import' && this.#isEsmHooked) return true;
    try {
      if (build === 'import') this.#modules.forEach(importNow);
    } catch {
      return false;
    }
    this.#hookModules(build, build === 'import' ? importNow : requireNow);
    return true;
  }

  #hookIfRequired(): void {
    this.#file ??= fileOf(this.#name);
    // Jest forgets its modules on `resetModules()`, so the one in the cache may be new.
    const cached = required().cache[this.#file];
    if (cached?.loaded && !this.#hooked.has(cached.exports)) this.hookNow('require');
  }

  async #importInTurn(): Promise<void> {
    const modules = new Map<string, unknown>();
    const errors = new Map<string, unknown>();
    // In turn, because Jest cannot link modules that two imports share at once.
    for (const name of this.#modules) modules.set(name, await loadPeer(name).catch((error) => errors.set(name, error)));
    if (this.#isEsmHooked) return;
    this.#hookModules('import', <Other>(name: string) => {
      if (errors.has(name)) throw errors.get(name);
      return modules.get(name) as Other;
    });
  }

  #hookModules(build: Build, load: Loader): void {
    let module: Module | undefined;
    try {
      module = load(this.#name);
    } catch {
      // If we cannot load this build, neither has the app, so there is nothing to hook.
    }
    if (module && !this.#hooked.has(module)) this.#hook(module, load);
    if (module) this.#hooked.add(module);
    this.#isEsmHooked ||= build === 'import';
  }
}

/** Loads the app's copy of a package for code that cannot wait. Gives `undefined` where it is not installed. */
export function requirePeer<Module>(name: string): Module | undefined {
  return fileOf(name) ? requireNow(name) : undefined;
}
