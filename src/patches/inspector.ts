// Opens a session with V8's inspector, for the length of one call. Some frameworks keep what we need in a closure or a
// private field, which nothing else can read. The session opens no port, and one reading takes about a millisecond.

import type { Runtime } from 'node:inspector';
import { isBun } from '../support/bun.ts';

/** Jest gives a test its own globals, so values pass through a module that the inspector's context has too. */
const SLOT = 'agent-matchers.inspected';
const HOLDER = `process.getBuiltinModule('node:inspector')[Symbol.for('${SLOT}')]`;

type Property = Runtime.InternalPropertyDescriptor;
type Properties = Partial<Record<'result' | 'internalProperties' | 'privateProperties', Property[]>>;
type Reader = (object: Runtime.RemoteObject | undefined) => Properties;
type Post = <Result>(method: string, parameters: object) => Result;

const closures = new WeakMap<object, Record<string, unknown>>();

/** The variables of the innermost enclosing function that a closure keeps, by name, as they were when first read. */
export function closureOf(closure: object): Record<string, unknown> {
  const variables =
    closures.get(closure) ??
    inspected(closure, (target, read) => {
      const scopes = read(target).internalProperties?.find(({ name }) => name === '[[Scopes]]');
      const scope = read(scopes?.value).result?.find(({ value }) => value?.description?.startsWith('Closure'));
      return read(scope?.value).result;
    });
  closures.set(closure, variables);
  return variables;
}

/** An instance's private fields, by names such as `#model`. */
export function privateFieldsOf(instance: object): Record<string, unknown> {
  return inspected(instance, (target, read) => read(target).privateProperties);
}

/** All objects that inherit from `prototype`, those of its subclasses among them. It walks the whole heap. */
export function heirsOf(prototype: object): object[] | undefined {
  const { heirs } = inspected(prototype, ({ objectId: prototypeObjectId }, _read, post) => [
    {
      name: 'heirs',
      value: post<Runtime.QueryObjectsReturnType>('Runtime.queryObjects', { prototypeObjectId }).objects,
    },
  ]);
  return heirs as object[] | undefined;
}

/** Gives nothing where Node.js has no inspector or forbids it, and under Bun. */
function inspected(
  target: object,
  pick: (target: Runtime.RemoteObject, read: Reader, post: Post) => Property[] | undefined,
): Record<string, unknown> {
  const found: Record<string, unknown> = {};
  if (!process.features.inspector || process.permission || isBun) return found;
  const inspector = process.getBuiltinModule('node:inspector');
  const session = new inspector.Session();
  const post = <Result>(method: string, parameters: object): Result => {
    let answer: unknown = {};
    session.post(method, parameters, (_error, result) => {
      answer = result ?? answer;
    });
    return answer as Result;
  };
  const evaluate = (key: string): Runtime.RemoteObject =>
    post<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression: `${HOLDER}.${key}` }).result;
  const read: Reader = (object) => post('Runtime.getProperties', { objectId: object?.objectId, ownProperties: true });
  Reflect.set(inspector, Symbol.for(SLOT), { target, found });
  session.connect();
  try {
    const { objectId } = evaluate('found');
    for (const { name, value } of pick(evaluate('target'), read, post) ?? []) {
      post('Runtime.callFunctionOn', {
        objectId,
        functionDeclaration: 'function (name, value) { this[name] = value; }',
        arguments: [{ value: name }, value?.objectId ? { objectId: value.objectId } : { value: value?.value }],
      });
    }
    return found;
  } finally {
    session.disconnect();
    Reflect.deleteProperty(inspector, Symbol.for(SLOT));
  }
}
