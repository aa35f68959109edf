import type { PromiseHooks } from 'node:v8';
import { required } from './required.ts';
import { shared } from './shared.ts';

const ORIGINAL = Symbol.for('agent-matchers.original');
const listeners = shared('symbol-listeners', () => new Map<unknown, (() => void)[]>());

/** Matches the files of a package, and of the others in its scope. */
export function filesOf(name: string): RegExp {
  return new RegExp(`[\\\\/]node_modules[\\\\/]${name.split('/')[0]}[\\\\/](?!.*node_modules)`);
}

/**
 * Calls `listener` from within each build of a package as it loads, which is when it asks `Symbol.for` for `key`.
 * It gets the file that asked. Unlike Node's module hooks, this works under every runner, and slows no import.
 */
export function onLoad(key: string, listener: (file: string) => void): void {
  const withFile = (): void => listener(callersOf(symbolFor, 1)[0]?.getFileName() ?? '');
  listeners.set(key, [...(listeners.get(key) ?? []), withFile]);
  Reflect.set(Symbol, 'for', symbolFor);
}

/** `Symbol.for`, for our own use of a package's key, which must not be taken for that package loading. */
export const unwatchedSymbolFor: typeof Symbol.for = Reflect.get(Symbol.for, ORIGINAL) ?? Symbol.for;

const symbolFor = shared('symbol-for', () => {
  // Where a runner's test files share one `Symbol`, this replaces an earlier file's, which must not be kept alive.
  const watched = (key: string): symbol => {
    listeners.get(key)?.forEach((listener) => void listener());
    return unwatchedSymbolFor(key);
  };
  return Object.defineProperty(watched, ORIGINAL, { value: unwatchedSymbolFor });
});

/**
 * Calls `listener` once `require` has evaluated the last of these files that it is now evaluating, which is before the
 * app gets their exports. Node and Jest both set `loaded` on a module at that moment.
 */
export function afterRequire(files: RegExp, listener: () => void): void {
  const { cache } = required();
  // The cache is in the order in which modules began, so the first of them ends last.
  const outermost = cache[Object.keys(cache).find((file) => files.test(file) && cache[file]?.loaded === false) ?? ''];
  if (!outermost) return;
  const earlier = Object.getOwnPropertyDescriptor(outermost, 'loaded')?.set;
  Object.defineProperty(outermost, 'loaded', {
    configurable: true,
    get: () => false,
    set(value: boolean): void {
      Object.defineProperty(outermost, 'loaded', { value, writable: true });
      earlier?.(value);
      listener();
    },
  });
}

/**
 * Calls `listener` as an async function with one of these names begins in these files, before its first statement.
 * It looks at every new promise, so stop it soon, with the function that this returns.
 */
export function onAsyncCall(files: RegExp, names: readonly string[], listener: (call: string) => void): () => void {
  const onInit = (): void => {
    const site = callersOf(onInit, 3).find((caller) => files.test(caller.getFileName() ?? ''));
    const name = site?.getFunctionName() ?? '';
    if (names.includes(name)) listener(site?.getTypeName() ? `${site.getTypeName()}.${name}` : name);
  };
  return promiseHooks().onInit(onInit) as () => void;
}

/** Calls `listener` before any code goes on after an `await`, until the returned function is called. */
export function beforeResuming(listener: () => void): () => void {
  return promiseHooks().onBefore(listener) as () => void;
}

let v8: typeof import('node:v8') | undefined;

/** `node:v8` loads many other modules, so it waits until a hook is needed. */
export function promiseHooks(): PromiseHooks {
  v8 ??= required()('node:v8') as typeof import('node:v8');
  return v8.promiseHooks;
}

function callersOf(callee: (...args: never[]) => unknown, count: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Object.assign(Error, { prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites, stackTraceLimit: count });
  try {
    Error.captureStackTrace(holder, callee);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}
