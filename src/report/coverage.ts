import type { TeamGraph } from '../team/graph.ts';
import { eventsOf, hasRun } from '../trace/events.ts';
import type { Trace } from '../trace/types.ts';
import type { Covered, TeamCoverage } from './model.ts';

export interface SeenRun {
  teamKey: string;
  team: TeamGraph;
  trace: Trace;
  test: number;
}

/** A team's declared parts, with those that showed only in a run, and the tests that exercised each. */
export class TeamTally {
  readonly coverage: TeamCoverage;
  readonly #items = new Map<string, Covered>();
  /** What the framework adds by itself is no gap in the app's tests. It counts once a test has used it. */
  readonly #builtIn: Set<string>;

  constructor({ name, hidden, agents, handoffs, delegations, tools }: TeamGraph) {
    this.coverage = { name, runs: 0, agents: [], handoffs: [], delegations: [], tools: [], hidden };
    this.#builtIn = new Set(tools.filter(({ builtIn }) => builtIn).map((tool) => tool.name));
    for (const agent of agents) this.#declareAgent(agent);
    for (const handoff of handoffs) this.#item('handoffs', handoff);
    for (const delegation of delegations)
      if (!this.#isBuiltInAgent(delegation.to)) this.#item('delegations', delegation);
    for (const tool of tools) this.#declareTool(tool.agent, tool.name);
  }

  count({ trace, test }: SeenRun): void {
    const { agents, tools, handoffs, delegations } = eventsOf(trace);
    const cover = ({ tests }: Covered): void => void (tests.at(-1) === test || tests.push(test));
    this.coverage.runs++;
    // An agent with nothing to it may be only a guess from a tool's name.
    for (const agent of trace.team.agents.filter((other) => other.tools.length + other.handoffs.length > 0)) {
      for (const name of [agent.name, ...agent.handoffs]) this.#declareAgent(name);
      for (const to of agent.handoffs) this.#item('handoffs', { from: agent.name, to });
      for (const name of agent.tools) this.#declareTool(agent.name, name);
    }
    for (const { activation } of agents) cover(this.#item('agents', { name: activation.agent }));
    for (const { from, to } of handoffs) cover(this.#item('handoffs', { from, to }));
    for (const { from, to } of delegations) cover(this.#item('delegations', { from, to }));
    for (const { by, call } of tools)
      if (hasRun(call) && !call.unseen) cover(this.#item('tools', { agent: by, name: call.name }));
  }

  #isBuiltInAgent(name: string): boolean {
    return name === 'general-purpose' && this.#builtIn.has('task');
  }

  #declareAgent(name: string): void {
    if (!this.#isBuiltInAgent(name)) this.#item('agents', { name });
  }

  #declareTool(agent: string, name: string): void {
    if (!this.#builtIn.has(name)) this.#item('tools', { agent, name });
  }

  #item<List extends 'agents' | 'handoffs' | 'delegations' | 'tools'>(
    list: List,
    fields: Omit<TeamCoverage[List][number], 'tests'>,
  ): Covered {
    const key = JSON.stringify([list, fields]);
    let item = this.#items.get(key);
    if (!item) {
      item = { ...fields, tests: [] };
      this.#items.set(key, item);
      (this.coverage[list] as Covered[]).push(item);
    }
    return item;
  }
}
