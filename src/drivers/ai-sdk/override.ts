/**
 * Gives `value` to the next read of an option, which puts the app's object back as it was. The SDK reads each option once,
 * within this tick. If nothing has by then, it was the app that set off our getter, and the object is put back too.
 */
export function overrideOnce(
  options: object,
  key: string,
  value: unknown,
  onRestored?: (wasRead: boolean) => void,
): boolean {
  const original = Object.getOwnPropertyDescriptor(options, key);
  const restore = (wasRead = false): void => {
    if (Object.getOwnPropertyDescriptor(options, key)?.get !== get) return;
    if (original) Reflect.defineProperty(options, key, original);
    else Reflect.deleteProperty(options, key);
    onRestored?.(wasRead);
  };
  const get = (): unknown => {
    restore(true);
    return value;
  };
  const set = (assigned: unknown): void => {
    restore();
    Reflect.set(options, key, assigned);
  };
  Promise.resolve().then(() => restore());
  return Reflect.defineProperty(options, key, { configurable: true, get, set });
}
