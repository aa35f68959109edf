import { scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { jsonIn } from '../../trace/values.ts';
import { runUntracedTool } from '../kit/tool-call.ts';
import { Invocation } from './invocation.ts';
import { nameOf } from './team.ts';
import type { Invoke, Tool } from './types.ts';

/**
 * Makes a tool's stub hold where the app's own code calls its `invoke`. This takes a getter, because the framework must
 * still read the original, by whose identity it finds the tool's parser.
 */
export function stubDirectCalls(tool: Tool, session: Session): void {
  const name = nameOf(tool);
  let own = Object.getOwnPropertyDescriptor(tool, 'invoke')?.value as Invoke | undefined;
  if (!own || !session.stubs.get(name)) return;
  const original = own;
  const stubbed: Invoke = async (...args) => {
    const body = (): unknown => original.apply(tool, args);
    const scope = scopes.getStore();
    return scope ? runUntracedTool(scope.session, name, jsonIn(args[1]) ?? args[1], body) : body();
  };
  Reflect.defineProperty(tool, 'invoke', {
    get() {
      const scope = scopes.getStore();
      const isApp = scope && !Invocation.current() && scope.call?.span.name !== name;
      return isApp && scope.session.stubs.get(name) ? stubbed : own;
    },
    set(value: Invoke) {
      own = value;
    },
  });
}
