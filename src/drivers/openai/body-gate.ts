// Releases before 0.14.3 give no way to skip a tool's body. They read `execute` from the tool's options at each call, so the
// gate goes there.
import { closureOf } from '../../patches/inspector.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { runTool } from '../kit/tool-call.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import type { Invoke } from './types.ts';

/** The gate of each call whose input is being validated. */
const gates = new WeakMap<CallRecorder, (input: unknown, body: () => unknown) => unknown>();
let isUntested: boolean | undefined;

/** The options from which `tool()` of such a release has built this `invoke`. */
export function toolOptionsOf(invoke: Invoke): object | undefined {
  isUntested ??= OPENAI_AGENTS.isUntested;
  const { options, parser, resolveToolFailure } = isUntested ? closureOf(invoke) : {};
  return parser && !resolveToolFailure && isObject(options) && 'execute' in options ? options : undefined;
}

/** Gives what `invoke` returns, and the error of the body or the stub, which it turns into a result. */
export async function invokeWithBodyGate(
  call: CallRecorder,
  options: object,
  invoke: Invoke,
  args: Parameters<Invoke>,
): Promise<[unknown, unknown[]]> {
  const isGated = intercept(options, 'execute', (proceed, passed) => {
    const current = scopes.getStore()?.call;
    const gate = current && gates.get(current);
    return gate ? gate(passed[0], () => proceed(...passed)) : proceed(...passed);
  });
  if (!isGated)
    call.scope.session.refuse(
      `The options of the tool ${printName(call.span.name)} are frozen, so its calls cannot be traced. Leave them unfrozen.`,
    );
  const errors: unknown[] = [];
  gates.set(call, async (input, body) => {
    gates.delete(call);
    try {
      return await runTool(call, input, args[0].context, body);
    } catch (error) {
      errors.push(error);
      throw error;
    }
  });
  return [await scopes.run(call.scope, invoke, ...args), errors];
}
