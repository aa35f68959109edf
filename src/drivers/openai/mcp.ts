import type { CallRecorder } from '../../session/call-recorder.ts';
import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import { isSameValue } from '../../trace/print.ts';
import { at, isObject } from '../../trace/values.ts';
import { finishCall } from '../kit/tool-call.ts';

/** The content of each failure that a server reported, by its call and by the values that a tool may make of it. */
const failures = new WeakMap<object, unknown[]>();

/** The framework's MCP tools return a result's content, or its only part, and so drop its `isError`. */
export function watchMcpServer(server: object): void {
  for (const method of ['callTool', 'callToolResult'])
    intercept(server, method, (proceed, args, self) => {
      const { call, session } = scopes.getStore() ?? {};
      if (!call) return proceed(...args);
      // Before `callToolResult`, only the server's client sees `isError`.
      if (!('callToolResult' in server)) watchMcpServer(Object(at(self, 'underlying.session')));
      // The framework may show its model a shortened name.
      if (args[0] !== call.span.name) session?.recorder.noteToolAlias(String(args[0]), call.span.name);
      return Promise.resolve(proceed(...args)).then((result) => noteFailure(call, result));
    });
}

function noteFailure(call: CallRecorder, result: unknown): unknown {
  // A server may return a copy of the content with which its client has just failed.
  const isFailure = isObject(result) && (result.isError === true || isSameValue(result, failures.get(call) ?? null));
  const content = isFailure && (Array.isArray(result) ? result : result.content);
  if (Array.isArray(content))
    for (const value of [call, content, ...content].filter(isObject)) failures.set(value, content);
  return result;
}

/** Ends a call with what its body or its stand-in returned, and gives what the framework is to get. */
export function finishWithResult(call: CallRecorder, output: unknown): unknown {
  const content = isObject(output) ? failures.get(output) : undefined;
  // A cassette keeps this whole, so that a replay fails as well, and sends the model the same.
  finishCall(call, content ? { isError: true, content: [...content], passedOn: output } : output);
  return call.isReplaced && isObject(output) && output.isError === true ? (output.passedOn ?? output) : output;
}
