import { eventsOf, hasRun } from '../trace/events.ts';
import { gapAt } from '../trace/gaps.ts';
import { keyOf, partsOf, type TeamGraph, uniqueParts } from '../trace/graph.ts';
import type { TeamPart, Trace, Wiring } from '../trace/types.ts';
import type { Covered, TeamCoverage } from './model.ts';

/** What one run says about its team's coverage. */
export interface Exercised {
  wiring?: Wiring;
  declared: TeamPart[];
  covered: TeamPart[];
  /** Tools that turned out to be transfers. */
  transfers: TeamPart[];
}

export function exercisedBy(trace: Trace): Exercised {
  const { agents, tools, handoffs, delegations, transfers } = eventsOf(trace);
  const { wiring } = trace.team;
  const declared = (wiring?.known ?? trace.team.agents)
    // An agent with nothing to it may be only a guess from a tool's name.
    .filter((agent) => agent.tools.length + agent.handoffs.length > 0)
    .flatMap((agent) => [
      ...[agent.name, ...agent.handoffs].map((name): TeamPart => ['agents', name]),
      ...agent.handoffs.map((to): TeamPart => ['handoffs', agent.name, to]),
      ...agent.tools.map((name): TeamPart => ['tools', agent.name, name]),
    ]);
  const covered = uniqueParts([
    ...agents.map(({ activation }): TeamPart => ['agents', activation.agent]),
    ...handoffs.map(({ from, to }): TeamPart => ['handoffs', from, to]),
    ...delegations.map(({ from, to }): TeamPart => ['delegations', from, to]),
    ...tools
      .filter(({ call }) => hasRun(call) && !gapAt(trace, call, 'tool use'))
      .map(({ by, call }): TeamPart => ['tools', by, call.name]),
  ]);
  const transferTools = transfers
    .filter(({ transfer }) => transfer.status !== 'rejected')
    .map(({ from, transfer }): TeamPart => ['tools', from, transfer.tool]);
  return { wiring, declared, covered, transfers: transferTools };
}

/** A team's declared parts, with those that showed only in a run, and the tests that exercised each. */
export class TeamTally {
  readonly #team: TeamGraph;
  /** By their JSON, since most runs of a team show the same. */
  readonly #wirings = new Map<string, Wiring>();
  /** What the runs declared or did, and the tests that did it. */
  readonly #seen = new Map<string, Covered & { part: TeamPart }>();
  /** Tools that turned out to be transfers, and so count as handoffs. */
  readonly #transfers = new Set<string>();
  #runs = 0;

  constructor(team: TeamGraph) {
    this.#team = team;
  }

  count({ trace, test }: { trace: Trace; test: number }): void {
    this.add(exercisedBy(trace), test, 0);
  }

  /** `run` is the run's position within its test. */
  add({ wiring, declared, covered, transfers }: Exercised, test: number, run: number): void {
    this.#runs++;
    if (wiring) this.#wirings.set(JSON.stringify(wiring), wiring);
    for (const part of declared) this.#see(part);
    for (const part of covered) {
      const { tests, runs } = this.#see(part);
      if (tests.at(-1) === test) continue;
      tests.push(test);
      runs.push(run);
    }
    for (const part of transfers) this.#transfers.add(keyOf(part));
  }

  get coverage(): TeamCoverage {
    const { name, hidden } = this.#team;
    const team: TeamCoverage = { name, runs: this.#runs, agents: [], handoffs: [], delegations: [], tools: [], hidden };
    for (const part of this.#parts()) {
      const { tests = [], runs = [] } = this.#seen.get(keyOf(part)) ?? {};
      if (part[0] === 'agents') team.agents.push({ name: part[1], tests, runs });
      else if (part[0] === 'tools') team.tools.push({ agent: part[1], name: part[2], tests, runs });
      else team[part[0]].push({ from: part[1], to: part[2], tests, runs });
    }
    return team;
  }

  /** What one run rules out is out for all, whichever came first, unless another has seen it. */
  #parts(): TeamPart[] {
    const declared = partsOf(this.#team);
    const isCovered = (part: TeamPart): boolean => Boolean(this.#seen.get(keyOf(part))?.tests.length);
    // A run that took a node for a tool node was wrong, if that node is an agent in another.
    const sound = [...this.#wirings.values()].filter(
      ({ ruledOut }) => !ruledOut.some((part) => part[0] === 'agents' && isCovered(part)),
    );
    const ruledOut = new Set(sound.flatMap((wiring) => wiring.ruledOut).map(keyOf));
    // What the framework adds by itself is no gap in the app's tests. It counts once a test has used it.
    const builtIn = new Set([declared, ...this.#wirings.values()].flatMap((source) => source.builtIn).map(keyOf));
    return uniqueParts([
      ...declared.parts,
      ...sound.flatMap((wiring) => wiring.expected),
      ...[...this.#seen.values()].map(({ part }) => part),
    ]).filter((part) => {
      const key = keyOf(part);
      const isReal = !this.#transfers.has(key) && (this.#seen.has(key) || !ruledOut.has(key));
      return isCovered(part) || (isReal && !builtIn.has(key));
    });
  }

  #see(part: TeamPart): Covered {
    const item = this.#seen.get(keyOf(part)) ?? { part, tests: [], runs: [] };
    this.#seen.set(keyOf(part), item);
    return item;
  }
}
