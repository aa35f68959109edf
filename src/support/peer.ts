import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { messageOf } from '../trace/capture.ts';
import { isObject } from '../trace/values.ts';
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
 * Loads an optional peer. Jest without its ESM flag has no `import()`, but its `require` reaches a package that has a
 * CommonJS build or that the app has Jest transform.
 */
export async function loadPeer<Module>(name: string): Promise<Module> {
  try {
    return await import(/* @vite-ignore */ name);
  } catch (cause) {
    if (!needsJestFlag(cause)) throw new UsageError(`Could not load ${name}: ${messageOf(cause)}`, { cause });
  }
  try {
    return required()(name);
  } catch (cause) {
    throw new UsageError(`Could not load ${name}. ${JEST_ESM_HINT}`, { cause });
  }
}

/** A framework that any team may call, and that must be hooked before it does. */
export class Peer<Module> {
  readonly #name: string;
  readonly #hook: (module: Module, load: Loader) => void | Promise<void>;
  readonly #hooked = new Map<Module, Promise<void>>();
  #imported: Promise<void> | undefined;
  /** The file of its CommonJS build, or `''`. */
  #file: string | undefined;

  /** `load` gives other modules of the same build. */
  constructor(name: string, hook: (module: Module, load: Loader) => void | Promise<void>) {
    this.#name = name;
    this.#hook = hook;
  }

  get wasTried(): boolean {
    return this.#imported !== undefined;
  }

  get copies(): Module[] {
    return [...this.#hooked.keys()];
  }

  /**
   * Hooks the ESM build if it is installed, and the CommonJS build if the app uses it. Their classes differ.
   * Gives no promise once there is nothing left to do, which keeps runs cheap.
   */
  hook(): Promise<void> | undefined {
    return this.#file !== undefined && !(this.#file in required().cache) ? undefined : this.#hookBuilds();
  }

  async #hookBuilds(): Promise<void> {
    this.#imported ??= loadPeer<Module>(this.#name).then(
      (module) => this.#hookOnce(module, loadPeer),
      () => {},
    );
    await this.#imported;
    this.#file ??= fileOf(this.#name);
    if (this.#file in required().cache) await this.#hookOnce(required()(this.#name), async (name) => required()(name));
  }

  async #hookOnce(module: Module, load: Loader): Promise<void> {
    if (!this.#hooked.has(module)) this.#hooked.set(module, Promise.resolve(this.#hook(module, load)));
    await this.#hooked.get(module);
  }
}

export type Loader = <Module>(name: string) => Promise<Module>;

let ownRequire: NodeJS.Require | undefined;

function required(): NodeJS.Require {
  ownRequire ??= createRequire(import.meta.url);
  return ownRequire;
}

/** Loads an optional peer for code that cannot wait. Gives `undefined` where it is not installed. */
export function requirePeer<Module>(name: string): Module | undefined {
  return fileOf(name) ? required()(name) : undefined;
}

/** Where `require` would find a package, or `''`. */
export function fileOf(name: string): string {
  try {
    return required().resolve(name);
  } catch {
    return '';
  }
}

/** Looks in the folders themselves, since a package need not export its package.json. */
export function installedVersion(name: string): string | undefined {
  const file = (required().resolve.paths(name) ?? [])
    .map((folder) => join(folder, name, 'package.json'))
    .find(existsSync);
  return file && JSON.parse(readFileSync(file, 'utf8')).version;
}
