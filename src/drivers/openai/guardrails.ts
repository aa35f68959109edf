import type { Parent } from '../../session/branch-recorder.ts';
import { parallelParents } from '../../session/parent.ts';
import type { CallKey } from '../../session/pending-calls.ts';
import { scopes } from '../../session/scope.ts';
import { intercept, sourceTest } from '../../support/intercept.ts';
import type { Activation } from '../../trace/types.ts';
import { Invocation } from './invocation.ts';
import { keyOf } from './items.ts';
import { nameOf } from './team.ts';
import type { Tool } from './types.ts';

/** The function that the framework makes of a boolean. It knows that one by identity, so it must stay as it is. */
const isConstantApproval = sourceTest(/^async ?\(\) ?=> ?typeof [\w$]+\.needsApproval/);

/** Makes the parents for the agents that each activation's guardrails run. */
const parents = { input: new WeakMap<Activation, () => Parent>(), output: new WeakMap<Activation, () => Parent>() };

/**
 * An agent that a guardrail runs is a sub-agent of the guarded one. An input guardrail races with the first step, yet
 * no tool runs until it has passed. So it stands before that step, however the race goes.
 */
export function gateGuardrails(guardrails: object[] | undefined, method: string, kind: keyof typeof parents): void {
  for (const guardrail of guardrails ?? []) {
    intercept(guardrail, method, (proceed, args) => {
      const invocation = Invocation.current();
      if (!invocation) return proceed(...args);
      const { activation } = invocation;
      const { session } = invocation.scope;
      const nextParent = parents[kind].get(activation) ?? parallelParents(session, activation);
      parents[kind].set(activation, nextParent);
      return scopes.run({ session, parent: nextParent() }, () => proceed(...args));
    });
  }
}

/** An agent that a tool's guardrail or its `needsApproval` runs comes before or after that one call. */
export function gateToolGuardrails(tool: Tool): void {
  for (const guardrail of [...(tool.inputGuardrails ?? []), ...(tool.outputGuardrails ?? [])])
    intercept(guardrail, 'run', (proceed, args) =>
      inGuardrailScope(keyOf(args[0]?.toolCall ?? {}), () => proceed(...args)),
    );
  // With this callback the app answers a request at once, so the run never pauses.
  intercept(tool, 'onApproval', (proceed, args) => {
    const call = Invocation.current()?.calls.find(keyOf(args[1]?.rawItem ?? {}));
    call?.requestApproval();
    return proceed(...args);
  });
  if (typeof tool.needsApproval === 'function' && !isConstantApproval(tool.needsApproval))
    intercept(tool, 'needsApproval', (proceed, args) =>
      inGuardrailScope({ id: args[2], name: nameOf(tool), input: args[1] }, () => proceed(...args)),
    );
}

function inGuardrailScope(key: CallKey, check: () => unknown): unknown {
  const call = Invocation.current()?.calls.find(key);
  return call ? scopes.run(call.guardrailScope, check) : check();
}
