import { eventsOf, hasRun } from '../trace/events.ts';
import { keyOf, type Parts, partsOf, type TeamGraph, uniqueParts } from '../trace/graph.ts';
import type { TeamPart, Trace, Wiring } from '../trace/types.ts';
import type { TeamCoverage } from './model.ts';

export interface SeenRun {
  teamKey: string;
  team: TeamGraph;
  trace: Trace;
  test: number;
}

/** A team's declared parts, with those that showed only in a run, and the tests that exercised each. */
export class TeamTally {
  readonly #team: TeamGraph;
  readonly #declared: Parts;
  /** By their JSON, since most runs of a team show the same. */
  readonly #wirings = new Map<string, Wiring>();
  /** What the runs declared or did, and the tests that did it. */
  readonly #seen = new Map<string, { part: TeamPart; tests: number[] }>();
  /** Tools that turned out to be transfers, and so count as handoffs. */
  readonly #transfers = new Set<string>();
  #runs = 0;

  constructor(team: TeamGraph) {
    this.#team = team;
    this.#declared = partsOf(team);
  }

  count({ trace, test }: Pick<SeenRun, 'trace' | 'test'>): void {
    const { agents, tools, handoffs, delegations, transfers } = eventsOf(trace);
    const { wiring } = trace.team;
    const cover = (...part: TeamPart): void => {
      const tests = this.#see(...part);
      if (tests.at(-1) !== test) tests.push(test);
    };
    this.#runs++;
    if (wiring) this.#wirings.set(JSON.stringify(wiring), wiring);
    for (const agent of wiring?.known ?? trace.team.agents) {
      // An agent with nothing to it may be only a guess from a tool's name.
      if (agent.tools.length + agent.handoffs.length === 0) continue;
      for (const name of [agent.name, ...agent.handoffs]) this.#see('agents', name);
      for (const to of agent.handoffs) this.#see('handoffs', agent.name, to);
      for (const name of agent.tools) this.#see('tools', agent.name, name);
    }
    for (const { activation } of agents) cover('agents', activation.agent);
    for (const { from, to } of handoffs) cover('handoffs', from, to);
    for (const { from, to } of delegations) cover('delegations', from, to);
    for (const { by, call } of tools) if (hasRun(call) && !call.unseen) cover('tools', by, call.name);
    for (const { from, transfer } of transfers)
      if (transfer.status !== 'rejected') this.#transfers.add(keyOf(['tools', from, transfer.tool]));
  }

  get coverage(): TeamCoverage {
    const { name, hidden } = this.#team;
    const team: TeamCoverage = { name, runs: this.#runs, agents: [], handoffs: [], delegations: [], tools: [], hidden };
    for (const part of this.#parts()) {
      const tests = this.#testsOf(part);
      if (part[0] === 'agents') team.agents.push({ name: part[1], tests });
      else if (part[0] === 'tools') team.tools.push({ agent: part[1], name: part[2], tests });
      else team[part[0]].push({ from: part[1], to: part[2], tests });
    }
    return team;
  }

  /** What one run rules out is out for all, whichever came first, unless another has seen it. */
  #parts(): TeamPart[] {
    const isCovered = (part: TeamPart): boolean => this.#testsOf(part).length > 0;
    // A run that took a node for a tool node was wrong, if that node is an agent in another.
    const sound = [...this.#wirings.values()].filter(
      ({ ruledOut }) => !ruledOut.some((part) => part[0] === 'agents' && isCovered(part)),
    );
    const ruledOut = new Set(sound.flatMap((wiring) => wiring.ruledOut).map(keyOf));
    // What the framework adds by itself is no gap in the app's tests. It counts once a test has used it.
    const builtIn = new Set([this.#declared, ...this.#wirings.values()].flatMap((source) => source.builtIn).map(keyOf));
    return uniqueParts([
      ...this.#declared.parts,
      ...sound.flatMap((wiring) => wiring.expected),
      ...[...this.#seen.values()].map(({ part }) => part),
    ]).filter((part) => {
      const key = keyOf(part);
      const isReal = !this.#transfers.has(key) && (this.#seen.has(key) || !ruledOut.has(key));
      return isCovered(part) || (isReal && !builtIn.has(key));
    });
  }

  #see(...part: TeamPart): number[] {
    const item = this.#seen.get(keyOf(part)) ?? { part, tests: [] };
    this.#seen.set(keyOf(part), item);
    return item.tests;
  }

  #testsOf(part: TeamPart): number[] {
    return this.#seen.get(keyOf(part))?.tests ?? [];
  }
}
