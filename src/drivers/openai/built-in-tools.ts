import type { CallRecorder } from '../../session/call-recorder.ts';
import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { checkRealTool } from '../kit/tool-call.ts';
import { Invocation } from './invocation.ts';
import type { Tool } from './types.ts';

const METHODS = {
  shell: ['run'],
  editor: ['createFile', 'updateFile', 'deleteFile'],
  computer: ['click', 'doubleClick', 'drag', 'keypress', 'move', 'scroll', 'type', 'wait', 'screenshot'],
} as const;

/** The calls of an invocation that are running, by the kind of their implementation. Those of one kind take turns. */
const running = new WeakMap<Invocation, Map<string, CallRecorder>>();

/** Starts a call to a shell, computer or patch tool. The framework swallows what their implementations throw. */
export function startBuiltIn(invocation: Invocation, tool: Tool, call: CallRecorder): void {
  const { session } = invocation.scope;
  call.markIrreplaceable();
  if (call.stub)
    session.refuse(
      `The stub tools.${printName(tool.name)} cannot replace a ${tool.type} tool. Replace its implementation where the agent is built.`,
    );
  if (session.replayer?.lists(tool.name))
    session.refuse(
      `cassette: \`tools\` lists ${printName(tool.name)}, but a ${tool.type} tool can be neither recorded nor replayed.`,
    );
  checkRealTool(session, tool.name, call.agent, false);
  session.checkpoint();
  call.start();
  for (const kind of ['shell', 'editor', 'computer'] as const) {
    const implementation = tool[kind];
    if (!implementation) continue;
    running.set(invocation, (running.get(invocation) ?? new Map()).set(kind, call));
    for (const method of METHODS[kind]) watch(implementation, method, kind, failIfReported);
  }
  watch(tool, 'onSafetyCheck', 'computer', (checked, isSafe) => {
    if (isSafe === false) checked.reject('denied', 'Its safety check was declined');
  });
}

function failIfReported(call: CallRecorder, result: unknown): void {
  if (isObject(result) && result.status === 'failed') call.fail(result.output ?? 'The tool reported an error');
}

function watch(target: object, method: string, kind: string, read: typeof failIfReported): void {
  intercept(target, method, (proceed, args) => {
    const invocation = Invocation.current();
    const call = invocation && running.get(invocation)?.get(kind);
    if (call?.span.status !== 'unfinished') return proceed(...args);
    return (async () => {
      try {
        const result = await scopes.run(call.scope, proceed, ...args);
        read(call, result);
        return result;
      } catch (error) {
        call.fail(error);
        throw error;
      }
    })();
  });
}
