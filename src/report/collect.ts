import { createHash } from 'node:crypto';
import { collector } from '../run/collector.ts';
import { readTeam } from '../team/describe.ts';
import { encode } from '../trace/codec.ts';
import { eventsOf } from '../trace/events.ts';
import type { TeamGraph } from '../trace/graph.ts';
import { cassetteSecretsOf } from '../trace/redaction.ts';
import type { Trace } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';

/** One run, as JSON that travels from a worker to the reporter. */
export interface RunRecord {
  /** The same for one team in every worker. */
  teamKey: string;
  team: TeamGraph;
  /** The encoded trace, the `redact` rules of the run's cassette, and what it quotes of the context. As text, which runners copy quickly. */
  data: string;
  /** Those that the run's cassette masks. */
  credentials?: string[];
}

/** How a reporter tells the workers to collect: Vitest provides the first, and Jest's is a variable that names a folder. */
export const VITEST_KEY = 'agentMatchersReport';
export const JEST_VARIABLE = 'AGENT_MATCHERS_REPORT_DIR';

/** `receiver` is asked when a run starts, and so in the context of its test. */
export function collectRuns(receiver: () => (record: RunRecord) => void): void {
  collector.begin = (team) => {
    const receive = receiver();
    return (trace, redact, context) => {
      const { graph } = readTeam(team, 'run()');
      const firstAgent = eventsOf(trace).agents[0]?.activation.agent;
      const name = graph.name || firstAgent || 'team';
      const identity = graph.agents.length > 0 ? JSON.stringify(graph) : identityOf(team, graph.name, firstAgent);
      const teamKey = createHash('sha256').update(identity).digest('hex').slice(0, 12);
      const encoded = JSON.stringify({
        trace: encode(trace),
        redact: encode(redact),
        context: quotedParts(context, trace),
      });
      receive({
        teamKey,
        team: { ...graph, name },
        data: encoded,
        // A runner may write a record to disk, so it holds no credential that its trace does not.
        credentials: cassetteSecretsOf(trace).credentials.filter((key) =>
          encoded.includes(JSON.stringify(key).slice(1, -1)),
        ),
      });
    };
  };
}

/** A team that declares nothing is known by its name and code. A bound function shows neither. */
function identityOf(team: unknown, name: string, firstAgent: string | undefined): string {
  if (typeof team !== 'function') return name || String(firstAgent);
  return `${name} ${String(team).endsWith('{ [native code] }') ? firstAgent : team}`;
}

/** The values of the context that a prompt holds, each under every key that leads to it. Only the reporter knows which to mask. */
function quotedParts(context: object, { prompts }: Trace): Record<string, string>[] {
  const parts: Record<string, string>[] = [];
  const seen = new Set<object>([context]);
  const queue: [unknown, string[]][] = Object.entries(context).map(([key, value]) => [value, [key]]);
  for (const [value, keys] of queue) {
    if (typeof value === 'string' || typeof value === 'number') {
      const text = String(value);
      if (prompts.texts.some((prompt) => prompt.includes(text)))
        parts.push(Object.fromEntries(keys.map((key) => [key, text])));
    } else if ((isPlainObject(value) || Array.isArray(value)) && !seen.has(value)) {
      seen.add(value);
      for (const [key, item] of Object.entries(value)) queue.push([item, [...keys, key]]);
    }
  }
  return parts;
}
