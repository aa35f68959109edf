import { stripVTControlCharacters } from 'node:util';
import { patchConsole } from '../../patches/console.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import type { Interceptor } from '../../support/intercept.ts';
import { shared } from '../../support/shared.ts';

const DEBUG_LINE =
  /^(Debug: (\(\w+\) )?(ToolCalled|RepairingToolCall|Agent|TransferTools|Agent Tools): |swarm: active agent )/;
/** Each of these is followed at once by a `console.dir` of the whole step. */
const DUMP_HEADING = /^(Debug: NotFound: Agent |Error during agent \(.*\) execution: )/;

const state = shared('deepagents-console', () => ({
  hiddenOnce: new WeakSet<Session>(),
  held: new WeakMap<CallRecorder, { error: unknown; print(): void }[]>(),
  expectsDump: false,
}));

/** Keeps the framework's own debug lines out of the console while a run's work goes on. */
export function hideDebugLines(session: Session): void {
  state.hiddenOnce.add(session);
  patchConsole(session, filter);
}

/** A tool that outlived its run has ended, which the framework is about to log. */
export function hideLateLines(session: Session): void {
  if (session.hasEnded && session.signal.aborted && state.hiddenOnce.has(session)) hideDebugLines(session);
}

function filter(method: string): Interceptor {
  return (proceed, args) => {
    const scope = scopes.getStore();
    if (!scope) return proceed(...args);
    const { session, call, frame } = scope;
    const isVerbose = session.options.verbose === true;
    const [first] = args;
    const isInSubAgentTool = call?.span.wrapper && call.span.status === 'unfinished' && !frame;
    if (isInSubAgentTool && method === 'error' && args.length === 1 && typeof first !== 'string') {
      // `asTool` logs an error that it swallows in this way. The tool's result will show whether this is one.
      const print = (): unknown => proceed(...args);
      state.held.set(call, [...(state.held.get(call) ?? []), { error: first, print: isVerbose ? () => {} : print }]);
      return isVerbose ? print() : undefined;
    }
    const isDump = method === 'dir' && state.expectsDump;
    const start = typeof first === 'string' ? first.slice(0, 200) : '';
    const line = start.includes('\x1b') ? stripVTControlCharacters(start) : start;
    state.expectsDump = method === 'error' && DUMP_HEADING.test(line);
    return !isVerbose && (isDump || state.expectsDump || DEBUG_LINE.test(line)) ? undefined : proceed(...args);
  };
}

/** The error that a failed `asTool` call logged last. Whatever else was held back is the app's, and is printed now. */
export function takeLoggedError(call: CallRecorder, hasFailed: boolean): unknown {
  const held = state.held.get(call) ?? [];
  const error = hasFailed ? held.pop()?.error : undefined;
  for (const line of held) line.print();
  return error;
}
