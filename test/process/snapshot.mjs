// Finds what has changed in the globals, the built-in modules and the listeners of this process.
import { hasSubscribers } from 'node:diagnostics_channel';
import { connect } from 'node:http2';
import { builtinModules } from 'node:module';
import { PassThrough } from 'node:stream';

/** These warn as they load, or patch the process themselves. */
const SKIPPED_MODULES = /^(_|(node:)?(sys|punycode|wasi|repl|domain|trace_events|sqlite|test|sea)\b)/;
/** Node's own running state, the caches of its module loader, and the settings that zod fills in as it is used. */
const STATE = /__zod_\w+\.|^process\.(_|moduleLoadList|std(in|out|err)\.)|^node:module\.(Module\.)?_(pathC|c)ache/;
const isHolder = (value) => Object(value) === value;

function roots() {
  const session = connect('http://localhost', {
    createConnection: () => Object.assign(new PassThrough(), { connecting: true }),
  });
  session.destroy();
  // Node defines many globals and exports, and undici's dispatcher, on first use.
  const globals = Object.getOwnPropertyNames(globalThis).filter((name) => !/^(local|session)Storage$/.test(name));
  const named = globals.map((name) => [name, globalThis[name]]);
  new Headers();
  const modules = builtinModules.filter((name) => !SKIPPED_MODULES.test(name));
  for (const name of modules) Object.values(process.getBuiltinModule(name));
  return [
    ['globalThis', globalThis],
    ...named.filter(([, value]) => isHolder(value)),
    ...modules.map((name) => [`node:${name}`, process.getBuiltinModule(name)]),
    ['ClientHttp2Session.prototype', Object.getPrototypeOf(session)],
    ['globalDispatcher', globalThis[Symbol.for('undici.globalDispatcher.1')]],
  ];
}

/** Gives a function that lists the path of all that differs from now. */
export function watchProcess() {
  const paths = new Map();
  // Breadth first, down to the prototypes of a module's classes, so that each object gets its shortest path.
  let level = roots();
  for (let depth = 0; depth < 3; depth++) {
    const fresh = level.filter(([path, holder]) => !STATE.test(path) && !paths.has(holder) && paths.set(holder, path));
    level = fresh.flatMap(([path, holder]) =>
      Object.entries(Object.getOwnPropertyDescriptors(holder))
        .filter(([key, { value }]) => (depth === 0 ? isHolder(value) : key === 'prototype' && isHolder(value)))
        .map(([key, { value }]) => [`${path}.${key}`, value]),
    );
  }
  const read = () => {
    const values = new Map();
    for (const [holder, path] of paths) {
      values.set(`${path}.__proto__`, [Object.getPrototypeOf(holder)]);
      for (const key of Reflect.ownKeys(holder)) {
        const { value, get, set } = Object.getOwnPropertyDescriptor(holder, key);
        values.set(typeof key === 'symbol' ? `${path}[${key.description}]` : `${path}.${key}`, [value, get, set]);
      }
    }
    for (const event of process.eventNames()) values.set(`process.on('${String(event)}')`, process.listeners(event));
    for (const name of ['undici:request:create', 'undici:client:sendHeaders']) values.set(name, [hasSubscribers(name)]);
    return values;
  };
  const before = read();
  const isSame = (a = [], b = []) => a.length === b.length && a.every((item, index) => Object.is(item, b[index]));
  return () => {
    const now = read();
    const all = new Set([...before.keys(), ...now.keys()]);
    return [...all].filter((path) => !STATE.test(path) && !isSame(before.get(path), now.get(path)));
  };
}
