import { toolsOnly } from '../../script/resolve-call.ts';
import type { AvailableCalls } from '../../script/types.ts';
import { scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { agentsNamed } from '../../trace/names.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import type { StepAgent } from '../ai-sdk/model-call.ts';
import { gateModel } from '../ai-sdk/model-gate.ts';
import type { ToolSet } from '../ai-sdk/types.ts';
import { type DeepAgent, isSubAgentTool, isTransferTool, nameOf, targetOf } from './agent.ts';
import { TRANSFER_PREFIX } from './private-api.ts';

const SLEEP_HINT =
  "@deepagents/agent's execute(), which swarm() and pipe() use, sleeps 10 ms for each word unless it is given a " +
  '`transform`. Under fake timers that sleep never ends: use real timers, or let them advance by themselves.';

/** An agent within one call of `generate`, `execute` or an `asTool` tool. That call's root supplies all the tools. */
export type DeepStepAgent = StepAgent & { agent: DeepAgent; root: DeepAgent };

export function stepAgent(agent: DeepAgent, root: DeepAgent, tools: ToolSet, session: Session): DeepStepAgent {
  const transferTarget = (name: string): string | undefined =>
    !tools[name] || isTransferTool(name, tools[name]) ? targetOf(name) : undefined;
  const missingHandoff: AvailableCalls['missingHandoff'] = (to) => {
    const [known = to] = agentsNamed(to, session.recorder.agentNames());
    const call = { name: TRANSFER_PREFIX + known, input: {} };
    if (!agent.toHandoffs().map(nameOf).includes(known)) return call;
    const why =
      tools === root.handoff.tools
        ? 'although it lists that agent: a sub-agent under asTool() or toTool() gets no transfer tools.'
        : `although it lists that agent: the agent that the run starts at must list it too. Add it to the handoffs of ${printName(nameOf(root))}.`;
    return { ...call, why };
  };
  return {
    name: nameOf(agent),
    agent,
    root,
    transferTarget,
    answerWith(call, scope) {
      const model = agent.model ?? root.model;
      if (isObject(model)) gateModel(model, nameOf(agent));
      // From here the SDK goes straight on to the model, whose gate or request finds the step in the scope.
      scopes.enterWith(isObject(model) ? { ...scope, frame: call } : call.scopeWithin(scope));
    },
    available(names) {
      const available = { ...toolsOnly(names), missingHandoff };
      for (const name of names) {
        const to = transferTarget(name);
        if (to !== undefined) available.handoffs.set(to, { name, input: {} });
        // `toTool()` names its tool after the agent. For `asTool()` that is only a convention, which the run then checks.
        else if (isSubAgentTool(tools[name]))
          available.delegates.set(targetOf(name) ?? name, (input) => ({ name, input: { input } }));
      }
      return available;
    },
    onStream() {
      if (session.options.mode !== 'stream' || !session.recorder.declaresHandoffs)
        session.hints.timeout.add(SLEEP_HINT);
    },
  };
}
