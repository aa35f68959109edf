// Patches `loaded` of one CommonJS module while it loads, and its empty place in `require.cache` before that. A package that is
// required during a run must be hooked before the app gets its exports, and Node and Jest both set `loaded` at that moment.
import { required } from '../support/required.ts';

/** Calls `listener` once `require` has evaluated the last of these files that it is now evaluating. */
export function afterRequire(files: RegExp, listener: () => void): void {
  const { cache } = required();
  // The cache is in the order in which modules began, so the first of them ends last.
  const outermost = cache[Object.keys(cache).find((file) => files.test(file) && cache[file]?.loaded === false) ?? ''];
  if (outermost) afterLoad(outermost, listener);
}

/**
 * Gives `listener` a CommonJS file's exports as soon as the app has loaded it, by `require` or by `import`. Returns false
 * under a runner with a module system of its own, whose `require.cache` is only a view.
 */
export function onRequired(file: string, listener: (exported: Record<string, unknown>) => void): boolean {
  const { cache } = required();
  if (Reflect.get(process.getBuiltinModule('node:module'), '_cache') !== cache || process.env.JEST_WORKER_ID)
    return false;
  const watch = (module: NodeJS.Module): void => {
    Object.defineProperty(cache, file, { value: module, writable: true, enumerable: true, configurable: true });
    afterLoad(module, () => listener(module.exports));
  };
  if (cache[file]) watch(cache[file]);
  else Object.defineProperty(cache, file, { configurable: true, set: watch });
  return true;
}

function afterLoad(module: NodeJS.Module, listener: () => void): void {
  const earlier = Object.getOwnPropertyDescriptor(module, 'loaded')?.set;
  Object.defineProperty(module, 'loaded', {
    configurable: true,
    get: () => false,
    set(value: boolean): void {
      Object.defineProperty(module, 'loaded', { value, writable: true });
      earlier?.(value);
      listener();
    },
  });
}
