/**
 * A UUID that never repeats. Tests often mock `randomUUID`, of `node:crypto` or of the global `crypto`, and neither mock
 * reaches the prototype's method. The module loads on first use, to keep it out of a cold import.
 */
export function uuid(): string {
  const { webcrypto } = process.getBuiltinModule('node:crypto');
  return Object.getPrototypeOf(webcrypto).randomUUID.call(webcrypto);
}
