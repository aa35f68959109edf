import { agentsNamed } from '../trace/names.ts';
import { PromptWriter } from '../trace/prompts.ts';
import type { Activation, Branch, DeclaredAgent, Span, Trace } from '../trace/types.ts';
import { Clock } from './clock.ts';

/** The parts of a trace while its run goes on. `seal` turns them into a trace. */
export class Recorder {
  readonly clock: Clock = new Clock();
  readonly prompts: PromptWriter = new PromptWriter();
  readonly team: Map<string, DeclaredAgent> = new Map();
  branches: Branch[] = [];
  /** Branches whose handoffs their driver knows, so that none is inferred from timing. */
  readonly wired: Set<Branch> = new Set();
  /** How many delegations each sub-agent's activation is below the top. */
  readonly depths: Map<Activation, number> = new Map();
  /** Sub-agents that only the names of their tools suggest. */
  readonly suspected: Set<string> = new Set();
  declaresHandoffs = false;
  reported: Trace['reported'];
  #activations = 0;

  declare(name: string, tools: Iterable<string> = [], handoffs: Iterable<string> = []): void {
    const known = this.team.get(name);
    this.team.set(name, {
      name,
      tools: [...new Set([...(known?.tools ?? []), ...tools])],
      handoffs: [...new Set([...(known?.handoffs ?? []), ...handoffs])],
    });
  }

  /** A tool has turned out to be a transfer tool. */
  undeclareTool(agent: string, tool: string): void {
    const known = this.team.get(agent);
    if (known) known.tools = known.tools.filter((name) => name !== tool);
  }

  /** The declared agents, and each suspected one that is not just another spelling of those. */
  agents(): DeclaredAgent[] {
    const unseen = [...this.suspected].filter((name) => agentsNamed(name, this.agentNames()).length === 0);
    return [...this.team.values(), ...unseen.map((name) => ({ name, tools: [], handoffs: [] }))];
  }

  agentNames(): string[] {
    return [...this.team.values()].flatMap(({ name, handoffs }) => [name, ...handoffs]);
  }

  toolNames(): Set<string> {
    return new Set([...this.team.values()].flatMap(({ tools }) => tools));
  }

  activation(agent: string, span: Span): Activation {
    if (!this.team.has(agent)) this.declare(agent);
    return { id: this.#activations++, agent, status: 'unfinished', arrivals: [], work: [], ...span };
  }
}
