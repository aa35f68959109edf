import { createHash } from 'node:crypto';
import { collector } from '../run/collector.ts';
import { readTeam } from '../team/describe.ts';
import type { TeamGraph } from '../team/graph.ts';
import { encode } from '../trace/codec.ts';
import { eventsOf } from '../trace/events.ts';

/** One run, as JSON that travels from a worker to the reporter. */
export interface RunRecord {
  /** The same for one team in every worker. */
  teamKey: string;
  team: TeamGraph;
  /** The encoded trace, and the `redact` rules of the run's cassette. As text, which runners copy quickly. */
  data: string;
}

/** How a reporter tells the workers to collect: Vitest provides the first, and Jest's is a variable that names a folder. */
export const VITEST_KEY = 'agentMatchersReport';
export const JEST_VARIABLE = 'AGENT_MATCHERS_REPORT_DIR';

/** `receiver` is asked when a run starts, and so in the context of its test. */
export function collectRuns(receiver: () => (record: RunRecord) => void): void {
  collector.begin = (team) => {
    const receive = receiver();
    return (trace, redact) => {
      const { graph } = readTeam(team, 'run()');
      const firstAgent = eventsOf(trace).agents[0]?.activation.agent;
      const name = graph.name || firstAgent || 'team';
      const identity = graph.agents.length > 0 ? JSON.stringify(graph) : identityOf(team, graph.name, firstAgent);
      const teamKey = createHash('sha256').update(identity).digest('hex').slice(0, 12);
      receive({
        teamKey,
        team: { ...graph, name },
        data: JSON.stringify({ trace: encode(trace), redact: encode(redact) }),
      });
    };
  };
}

/** A team that declares nothing is known by its name and code. A bound function shows neither. */
function identityOf(team: unknown, name: string, firstAgent: string | undefined): string {
  if (typeof team !== 'function') return name || String(firstAgent);
  return `${name} ${String(team).endsWith('{ [native code] }') ? firstAgent : team}`;
}
