// What the page is given. It is no stored format: each report carries its own page.

export const KINDS = ['agents', 'handoffs', 'tools'] as const;
export type Kind = (typeof KINDS)[number];

/** `tests` are indexes into the report's tests, and are empty for what no test exercised. */
export interface Covered {
  tests: number[];
}

export interface TeamCoverage {
  name: string;
  runs: number;
  agents: (Covered & { name: string })[];
  handoffs: (Covered & { from: string; to: string })[];
  delegations: (Covered & { from: string; to: string })[];
  tools: (Covered & { agent: string; name: string })[];
  hidden: string[];
}

export interface Point {
  x: number;
  y: number;
}

/** `nodes` are in the order of the team's agents, and `edges` in that of its handoffs and then its delegations. */
export interface Layout {
  width: number;
  height: number;
  nodes: (Point & { width: number; height: number })[];
  edges: Point[][];
}

/** One box of a timeline. Boxes of one row are parallel. */
export interface Box {
  kind: 'step' | 'call' | 'handoff' | 'agent';
  lane: number;
  row: number;
  title: string;
  summary: string;
  isBad: boolean;
  /** Short labelled figures, and longer labelled texts. */
  facts: [string, string][];
  texts: [string, string][];
  /** A step's prompt, as indexes into the run's `texts` and `messages`. */
  instructions?: number;
  lastMessage?: number;
}

export interface RunDetail {
  lanes: string[];
  boxes: Box[];
  texts: string[];
  messages: { previous?: number; role: string; text: number }[];
}

export interface RunSummary {
  team: string;
  status: string;
  prompt: string;
  facts: string;
  /** Its agents, tools and answer, for the search. */
  words: string;
  /** A `RunDetail` as JSON, which the page parses only when the run is opened. */
  detail: string;
}

export interface TestSummary {
  file: string;
  name: string;
  failures: string[];
  runs: RunSummary[];
}

export interface Report {
  teams: (TeamCoverage & { layout: Layout })[];
  /** Failures first. */
  tests: TestSummary[];
}

export function tally(items: Covered[]): { covered: number; total: number; percent: number } {
  const covered = items.filter(({ tests }) => tests.length > 0).length;
  // Rounded down, so that 100 means all.
  return {
    covered,
    total: items.length,
    percent: items.length === 0 ? 100 : Math.floor((covered * 10_000) / items.length) / 100,
  };
}

/** How the summary, the page and `exclude` name an agent, an edge or a tool. */
export function labelOf(
  item: { name: string; agent?: string } | { from: string; to: string },
  show = (name: string): string => name,
): string {
  if ('from' in item) return `${show(item.from)} → ${show(item.to)}`;
  return item.agent === undefined ? show(item.name) : `${show(item.agent)}.${show(item.name)}`;
}
