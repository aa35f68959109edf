// Patches `loaded` of one CommonJS module while it loads. A framework that is required during a run must be hooked before
// the app gets its exports, and Node and Jest both set `loaded` at that moment.
import { required } from '../support/required.ts';

/** Calls `listener` once `require` has evaluated the last of these files that it is now evaluating. */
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
