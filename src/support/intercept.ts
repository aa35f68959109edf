import { shared } from './shared.ts';

// biome-ignore lint/suspicious/noExplicitAny: stands for the parameters of any method
type Arguments = any[];
export type Interceptor<Self = unknown> = (
  proceed: (...args: Arguments) => unknown,
  args: Arguments,
  self: Self,
) => unknown;

const originals = shared('originals', () => new WeakMap<object, object>());

/**
 * Puts `interceptor` in front of a method, once. It is a proxy, so a mock stays a mock. Returns false if there is
 * no such method, or the object is frozen. The interceptor stays in place, because work that outlives a timeout must
 * still be stopped.
 */
export function intercept<Self = unknown>(target: object, key: PropertyKey, interceptor: Interceptor<Self>): boolean {
  const method: unknown = Reflect.get(target, key);
  if (typeof method !== 'function') return false;
  if (originals.has(method)) return true;
  const descriptor = Object.getOwnPropertyDescriptor(target, key);
  const proxy = new Proxy(method, {
    apply(original, self, args) {
      // An inherited method is looked up anew, in case a test has since replaced it.
      const current = descriptor ? original : Reflect.get(Object.getPrototypeOf(target), key, target);
      return interceptor((...passed) => Reflect.apply(current, self, passed), args, self);
    },
  });
  originals.set(proxy, method);
  const { enumerable = false, configurable = true } = descriptor ?? {};
  return Reflect.defineProperty(target, key, { value: proxy, writable: true, configurable, enumerable });
}

/** Takes the interceptor off an own method, unless something else has replaced it since. */
export function release(target: object, key: PropertyKey): void {
  Reflect.set(target, key, originalOf(Reflect.get(target, key)));
}

export function originalOf<Method>(method: Method): Method {
  return (originals.get(method as object) ?? method) as Method;
}

/** Tells whether a function's source has this text or pattern, and reads each source only once. */
export function sourceTest(text: string | RegExp): (method: object) => boolean {
  const verdicts = new WeakMap<object, boolean>();
  return (method) => {
    if (!verdicts.has(method)) {
      const source = Function.prototype.toString.call(originalOf(method));
      verdicts.set(method, typeof text === 'string' ? source.includes(text) : text.test(source));
    }
    return verdicts.get(method) === true;
  };
}

/** The object in a prototype chain that has this key as its own. */
export function ownerOf(instance: object, key: PropertyKey): object | undefined {
  let owner: object | null = instance;
  while (owner && !Object.hasOwn(owner, key)) owner = Object.getPrototypeOf(owner);
  return owner ?? undefined;
}
