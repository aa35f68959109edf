import type { DeclaredAgent, TeamPart, Wiring } from './types.ts';
import { append } from './values.ts';

/** A team as it is declared, without running it. */
export interface TeamGraph {
  /** Its first agent's name, or the graph's or function's own. */
  name: string;
  agents: string[];
  /** Transfer tools are left out. `builtIn` marks one that the framework adds. */
  tools: { agent: string; name: string; builtIn?: true }[];
  handoffs: { from: string; to: string }[];
  delegations: { from: string; to: string }[];
  /** A sentence for each part that the framework does not show. */
  hidden: string[];
}

/** What a driver can read from a team. */
export interface TeamReading {
  graph: TeamGraph;
  /** The instructions that its agents declare as plain text. */
  instructions?: [agent: string, text: string][];
  /** What would fail in production, each with its fix. Absent where there is no wiring to check. */
  findings?: string[];
  /** What may be a finding or not, since the framework does not show enough. Each says how to settle it. */
  doubts?: string[];
}

export function emptyGraph(name: string, ...hidden: string[]): TeamGraph {
  return { name, agents: [], tools: [], handoffs: [], delegations: [], hidden };
}

/** The same graph, with each item once. */
export function withoutRepeats({ name, agents, tools, handoffs, delegations, hidden }: TeamGraph): TeamGraph {
  return {
    name,
    agents: uniqueParts(agents),
    tools: uniqueParts(tools, (tool) => [tool.agent, tool.name]),
    handoffs: uniqueParts(handoffs),
    delegations: uniqueParts(delegations),
    hidden: uniqueParts(hidden),
  };
}

/** A team as one list, and those of its parts that the framework adds. */
export interface Parts {
  parts: TeamPart[];
  builtIn: TeamPart[];
}

export const keyOf = (part: unknown): string => JSON.stringify(part);

/** Each part once. Parts are the same where their keys have the same JSON. */
export function uniqueParts<Part = TeamPart>(parts: Part[], key: (part: Part) => unknown = (part) => part): Part[] {
  return [...new Map(parts.map((part) => [keyOf(key(part)), part])).values()];
}

export function partsOf({ agents, tools, handoffs, delegations }: TeamGraph): Parts {
  const parts = [
    ...agents.map((name): TeamPart => ['agents', name]),
    ...handoffs.map(({ from, to }): TeamPart => ['handoffs', from, to]),
    ...delegations.map(({ from, to }): TeamPart => ['delegations', from, to]),
    ...tools.map(({ agent, name }): TeamPart => ['tools', agent, name]),
  ];
  const builtIn: TeamPart[] = [];
  for (const { agent, name } of tools.filter((tool) => tool.builtIn)) {
    builtIn.push(['tools', agent, name]);
    // deepagents' `task` comes with a sub-agent.
    if (name === 'task') builtIn.push(['agents', 'general-purpose'], ['delegations', agent, 'general-purpose']);
  }
  return { parts, builtIn };
}

/** The groups of two or more items that have one key, and are not all the same. */
export function clashes<Item>(
  items: Item[],
  key: (item: Item) => string,
  isSame: (a: Item, b: Item) => boolean,
): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) append(groups, key(item), item);
  return [...groups].filter(([, [first, ...rest]]) => rest.some((other) => !isSame(first as Item, other)));
}

/** Adds an agent to a team, or what is new about it to its namesake there. */
export function extendTeam(team: Map<string, DeclaredAgent>, { name, tools, handoffs }: DeclaredAgent): void {
  const known = team.get(name);
  team.set(name, {
    name,
    tools: [...new Set([...(known?.tools ?? []), ...tools])],
    handoffs: [...new Set([...(known?.handoffs ?? []), ...handoffs])],
  });
}

/** The parts that any of several readings of a team has in each list. */
export function joinReadings(readings: Omit<Wiring, 'known'>[]): Omit<Wiring, 'known'> {
  const all = (list: keyof Omit<Wiring, 'known'>): TeamPart[] => uniqueParts(readings.flatMap((other) => other[list]));
  return { expected: all('expected'), builtIn: all('builtIn'), ruledOut: all('ruledOut') };
}
