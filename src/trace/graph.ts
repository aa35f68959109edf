import type { DeclaredAgent, TeamPart } from './types.ts';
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
  /** What would fail in production, each with its fix. Absent where there is no wiring to check. */
  findings?: string[];
}

export function emptyGraph(name: string, ...hidden: string[]): TeamGraph {
  return { name, agents: [], tools: [], handoffs: [], delegations: [], hidden };
}

/** The same graph, with each item once. */
export function withoutRepeats({ name, agents, tools, handoffs, delegations, hidden }: TeamGraph): TeamGraph {
  const unique = <Item>(items: Item[], key: (item: Item) => unknown = (item) => item): Item[] => [
    ...new Map(items.map((item) => [JSON.stringify(key(item)), item])).values(),
  ];
  return {
    name,
    agents: unique(agents),
    tools: unique(tools, (tool) => [tool.agent, tool.name]),
    handoffs: unique(handoffs),
    delegations: unique(delegations),
    hidden: unique(hidden),
  };
}

/** A team as one list, and those of its parts that the framework adds. */
export interface Parts {
  parts: TeamPart[];
  builtIn: TeamPart[];
}

export const keyOf = (part: TeamPart): string => JSON.stringify(part);

export function uniqueParts(parts: TeamPart[]): TeamPart[] {
  return [...new Map(parts.map((part) => [keyOf(part), part])).values()];
}

export function partsOf({ agents, tools, handoffs, delegations }: TeamGraph): Parts {
  const parts = [
    ...agents.map((name): TeamPart => ['agents', name]),
    ...handoffs.map(({ from, to }): TeamPart => ['handoffs', from, to]),
    ...delegations.map(({ from, to }): TeamPart => ['delegations', from, to]),
    ...tools.map(({ agent, name }): TeamPart => ['tools', agent, name]),
  ];
  const builtIn = tools
    .filter((tool) => tool.builtIn)
    .flatMap(({ agent, name }): TeamPart[] => {
      const tool: TeamPart = ['tools', agent, name];
      // deepagents' `task` comes with a sub-agent.
      return name === 'task'
        ? [tool, ['agents', 'general-purpose'], ['delegations', agent, 'general-purpose']]
        : [tool];
    });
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
  if (known && hasAll(known.tools, tools) && hasAll(known.handoffs, handoffs)) return;
  team.set(name, {
    name,
    tools: [...new Set([...(known?.tools ?? []), ...tools])],
    handoffs: [...new Set([...(known?.handoffs ?? []), ...handoffs])],
  });
}

/** Most steps declare again what the last one did, in the same order. */
function hasAll(known: string[], names: string[]): boolean {
  return names.every((name, index) => known[index] === name || known.includes(name));
}
