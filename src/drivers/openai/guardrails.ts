import type { Parent } from '../../session/parent.ts';
import { parallelParents } from '../../session/parent.ts';
import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import type { Activation } from '../../trace/types.ts';
import { Invocation } from './invocation.ts';

const checks = { input: new WeakMap<Activation, () => Parent>(), output: new WeakMap<Activation, () => Parent>() };

/**
 * An agent that a guardrail runs is a sub-agent of the guarded one. An input guardrail races with the first step, yet
 * no tool runs until it has passed. So it stands before that step, however the race goes.
 */
export function gateGuardrails(guardrails: object[] | undefined, method: string, kind: keyof typeof checks): void {
  for (const guardrail of guardrails ?? []) {
    intercept(guardrail, method, (proceed, args) => {
      const invocation = Invocation.current();
      if (!invocation) return proceed(...args);
      const {
        activation,
        scope: { session },
      } = invocation;
      const nextParent = checks[kind].get(activation) ?? parallelParents(session, activation);
      checks[kind].set(activation, nextParent);
      return scopes.run({ session, parent: nextParent() }, () => proceed(...args));
    });
  }
}
