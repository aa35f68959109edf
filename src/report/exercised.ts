import { eventsOf, hasRun } from '../trace/events.ts';
import { gapAt } from '../trace/gaps.ts';
import { uniqueParts } from '../trace/graph.ts';
import type { TeamPart, Trace, Wiring } from '../trace/types.ts';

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
  return {
    wiring,
    declared,
    covered,
    transfers: transfers
      .filter(({ transfer }) => transfer.status !== 'rejected')
      .map(({ from, transfer }) => ['tools', from, transfer.tool]),
  };
}
