import type { Parent } from '../../session/parent.ts';
import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import type { Activation, Branch } from '../../trace/types.ts';
import { Invocation } from './invocation.ts';

/** The branches of each guardrail of one check, in the order in which the guardrails are listed. */
interface Check {
  tick: number;
  guardrails: Branch[][];
}

const checks = { input: new WeakMap<Activation, Check>(), output: new WeakMap<Activation, Check>() };

/**
 * An agent that a guardrail runs is a sub-agent of the guarded one. An input guardrail races with the first step, yet
 * no tool runs until it has passed. So it stands before that step, however the race goes.
 */
export function gateGuardrails(guardrails: object[] | undefined, method: string, kind: keyof typeof checks): void {
  for (const guardrail of guardrails ?? []) {
    intercept(guardrail, method, (proceed, args) => {
      const invocation = Invocation.current();
      if (!invocation) return proceed(...args);
      const { activation } = invocation;
      const branches: Branch[] = [];
      checkOf(invocation, kind).guardrails.push(branches);
      const parent: Parent = {
        adopt({ branch }) {
          branches.push(branch);
          return activation;
        },
        delegatedTo() {},
      };
      return scopes.run({ session: invocation.scope.session, parent }, () => proceed(...args));
    });
  }
}

function checkOf({ activation, scope: { session } }: Invocation, kind: keyof typeof checks): Check {
  const known = checks[kind].get(activation);
  if (known) return known;
  const check: Check = { tick: session.recorder.clock.point().start, guardrails: [] };
  checks[kind].set(activation, check);
  session.beforeSeal.push(() => {
    activation.work.push(
      ...check.guardrails.flat().map((branch) => ({ ...branch, start: check.tick, end: check.tick })),
    );
    activation.work.sort((a, b) => a.start - b.start);
  });
  return check;
}
