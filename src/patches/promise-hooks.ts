// V8's promise hooks, for two things that no other hook sees: the start of an ES module's async function, and an error
// that a framework catches and drops. They slow every promise in the process, so each caller stops its hook soon.

import type { PromiseHooks } from 'node:v8';
import { isBun } from '../support/bun.ts';
import { callersOf } from './stack-trace.ts';

const noHook = (): (() => void) => () => {};

/** `node:v8` loads many other modules, so it waits until a hook is needed. Under Bun a hook is never called. */
export function promiseHooks(): Pick<PromiseHooks, 'onInit' | 'onBefore'> {
  return isBun ? { onInit: noHook, onBefore: noHook } : process.getBuiltinModule('node:v8').promiseHooks;
}

/**
 * Calls `listener` as an async function with one of these names begins in these files, before its first statement.
 * Returns the function that stops the hook.
 */
export function onAsyncCall(files: RegExp, names: readonly string[], listener: (call: string) => void): () => void {
  const onInit = (): void => {
    const site = callersOf(onInit, 3).find((caller) => files.test(caller.getFileName() ?? ''));
    const name = site?.getFunctionName() ?? '';
    if (names.includes(name)) listener(site?.getTypeName() ? `${site.getTypeName()}.${name}` : name);
  };
  return promiseHooks().onInit(onInit) as () => void;
}
