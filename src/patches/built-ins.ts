// Jest gives each test file its own globals, but Node's modules serve every file of a worker. A patch on one of them is
// therefore made once, and calls the handler of the latest file. Stacked patches would keep every file in memory.
import { type Interceptor, intercept } from '../support/intercept.ts';

const KEY = Symbol.for('agent-matchers.2.built-ins');

interface Patches {
  handlers: Map<string, unknown>;
  methods: WeakSet<object>;
}

function patches(): Patches {
  const holder: { [KEY]?: Patches } = process.getBuiltinModule('node:async_hooks') as object;
  holder[KEY] ??= { handlers: new Map(), methods: new WeakSet() };
  return holder[KEY];
}

/** Makes `handler` the current one under its name. `install` runs only for the first, and gets a way to the current one. */
export function setHandler<Handler>(name: string, handler: Handler, install?: (current: () => Handler) => void): void {
  const { handlers } = patches();
  const isFirst = !handlers.has(name);
  handlers.set(name, handler);
  if (isFirst) install?.(() => handlers.get(name) as Handler);
}

export function handlerOf<Handler>(name: string): Handler | undefined {
  return patches().handlers.get(name) as Handler | undefined;
}

/** Like `intercept`, for a method of Node's own. `name` stands for the method in every file. */
export function interceptBuiltIn<Self>(
  name: string,
  target: object,
  key: string,
  interceptor: Interceptor<Self>,
): void {
  const { handlers, methods } = patches();
  handlers.set(name, interceptor);
  if (methods.has(Reflect.get(target, key))) return;
  if (intercept<Self>(target, key, (...args) => (handlers.get(name) as Interceptor<Self>)(...args)))
    methods.add(Reflect.get(target, key));
}
