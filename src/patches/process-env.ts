// Patches the prototype of `process.env`, on which a variable that is not set is looked up. A provider's client throws
// without a key, even where a script answers it. Setting the variable would show the key to the app and to its children.
import { shared } from '../support/shared.ts';
import { callersOf } from './stack-trace.ts';

const patched = shared('patched-environments', () => new WeakSet<object>());

/** Jest's `process.env` is a proxy, whose trap stands between the reader and the prototype. */
const isReader = (site: NodeJS.CallSite): boolean => !/[\\/]jest-util[\\/]/.test(site.getFileName() ?? '');

/** `fallback` gives the value of a variable that is not set, if any. `reader` gives the code that is reading it. */
export function patchProcessEnv(
  fallback: (name: string, reader: () => NodeJS.CallSite | undefined) => string | undefined,
): void {
  if (patched.has(process.env)) return;
  patched.add(process.env);
  const get = (base: object, name: string | symbol, env: object): unknown =>
    (typeof name === 'string' && fallback(name, () => callersOf(get, 2).find(isReader))) ||
    Reflect.get(base, name, env);
  Object.setPrototypeOf(process.env, new Proxy(Object.getPrototypeOf(process.env) ?? {}, { get }));
}
