/**
 * State that the ESM and CommonJS builds must have in common, since both can be loaded in one test.
 * The number in its key changes with its shape, which keeps another release in the same process apart.
 */
export function shared<Value>(name: string, create: () => Value): Value {
  const holder = globalThis as Record<symbol, Value | undefined>;
  const key = Symbol.for(`agent-matchers.2.${name}`);
  holder[key] ??= create();
  return holder[key];
}

/** Does something once for both builds. */
export function once(name: string, action: () => void): void {
  shared(name, () => {
    action();
    return true;
  });
}
