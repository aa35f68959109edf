// Patches `Symbol.for`, to learn that a framework is loading: each asks for a key of its own as it does. Unlike Node's
// module hooks, this works under every runner, and slows no import.
import { shared } from '../support/shared.ts';
import { append } from '../trace/values.ts';
import { callersOf } from './stack-trace.ts';

const ORIGINAL = Symbol.for('agent-matchers.original');
const listeners = shared('symbol-listeners', () => new Map<unknown, ((file: string) => void)[]>());

/** `Symbol.for`, for our own use of a package's key, which must not be taken for that package loading. */
export const unwatchedSymbolFor: typeof Symbol.for = Reflect.get(Symbol.for, ORIGINAL) ?? Symbol.for;

function symbolFor(key: string): symbol {
  for (const listener of listeners.get(key) ?? []) listener(callersOf(symbolFor, 1)[0]?.getFileName() ?? '');
  return unwatchedSymbolFor(key);
}

/** Calls `listener` with each file that asks `Symbol.for` for `key`, while that file is being evaluated. */
export function onLoad(key: string, listener: (file: string) => void): void {
  append(listeners, key, listener);
  // Where a runner's test files share one `Symbol`, this replaces an earlier file's patch, which must not be kept alive.
  Reflect.set(Symbol, 'for', Object.defineProperty(symbolFor, ORIGINAL, { value: unwatchedSymbolFor }));
}
