import { toolsOnly } from '../../script/resolve-call.ts';
import type { AvailableCalls } from '../../script/types.ts';
import { type Scope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { agentsNamed } from '../../trace/names.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import type { ModelCall, StepAgent } from '../ai-sdk/model-call.ts';
import { gateModel } from '../ai-sdk/model-gate.ts';
import type { ToolSet } from '../ai-sdk/types.ts';
import { type DeepAgent, isSubAgentTool, isTransferTool } from './agent.ts';
import { TRANSFER_PREFIX } from './private-api.ts';

const SLEEP_HINT =
  "@deepagents/agent's execute(), which swarm() and pipe() use, sleeps 10 ms for each word unless it is given a " +
  '`transform`. Under fake timers that sleep never ends: use real timers, or let them advance by themselves.';

/** An agent within one call of `generate`, `execute` or an `asTool` tool. That call's root supplies all the tools. */
export class DeepStepAgent implements StepAgent {
  readonly name: string;
  readonly agent: DeepAgent;
  readonly root: DeepAgent;
  readonly #tools: ToolSet;
  readonly #session: Session;

  constructor(agent: DeepAgent, root: DeepAgent, tools: ToolSet, session: Session) {
    this.name = agent.handoff.name;
    this.agent = agent;
    this.root = root;
    this.#tools = tools;
    this.#session = session;
  }

  answerWith(call: ModelCall, scope: Scope): void {
    const model = this.agent.model ?? this.root.model;
    if (isObject(model)) gateModel(model, this.name);
    // From here the SDK goes straight on to the model, whose gate or request finds the step in the scope.
    scopes.enterWith(isObject(model) ? { ...scope, frame: call } : call.scopeWithin(scope));
  }

  transferTarget(name: string): string | undefined {
    const tool = this.#tools[name];
    const isTransfer = tool ? isTransferTool(name, tool) : name.startsWith(TRANSFER_PREFIX);
    return isTransfer ? name.slice(TRANSFER_PREFIX.length) : undefined;
  }

  available(tools: string[]): AvailableCalls {
    const available: AvailableCalls = { ...toolsOnly(tools), missingHandoff: (to) => this.#missingHandoff(to) };
    for (const name of tools) {
      const to = this.transferTarget(name);
      if (to !== undefined) available.handoffs.set(to, { name, input: {} });
      // `toTool()` names its tool after the agent. For `asTool()` that is only a custom, which the run then checks.
      else if (isSubAgentTool(this.#tools[name]))
        available.delegates.set(name.replace(/^transfer_to_/, ''), (input) => ({ name, input: { input } }));
    }
    return available;
  }

  onStream(): void {
    if (this.#session.options.mode !== 'stream' || !this.#session.recorder.declaresHandoffs)
      this.#session.hints.timeout.add(SLEEP_HINT);
  }

  #missingHandoff(to: string): { name: string; input: object; why?: string } {
    const [known = to] = agentsNamed(to, this.#session.recorder.agentNames());
    const call = { name: TRANSFER_PREFIX + known, input: {} };
    if (!this.agent.toHandoffs().some((target) => target.handoff.name === known)) return call;
    const root = printName(this.root.handoff.name);
    const why =
      this.#tools === this.root.handoff.tools
        ? 'although it lists that agent: a sub-agent under asTool() or toTool() gets no transfer tools.'
        : `although it lists that agent: the agent that the run starts at must list it too. Add it to the handoffs of ${root}.`;
    return { ...call, why };
  }
}
