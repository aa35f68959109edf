import { readTeam } from '../team/describe.ts';
import { encode } from '../trace/codec.ts';
import { digestOf } from '../trace/digest.ts';
import { eventsOf } from '../trace/events.ts';
import type { Redaction } from '../trace/masking.ts';
import { cassetteSecretsOf } from '../trace/redaction.ts';
import type { Trace } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';
import type { RunContent } from './records.ts';

/** A run and its team, as JSON. */
export function contentOf(team: unknown, trace: Trace, redact: Redaction, context: object): RunContent {
  const { graph } = readTeam(team, 'run()');
  const firstAgent = eventsOf(trace).agents[0]?.activation.agent;
  const isFunction = typeof team === 'function';
  const identity = graph.agents.length > 0 ? JSON.stringify(graph) : identityOf(team, graph.name, firstAgent);
  const data = JSON.stringify({ trace: encode(trace), redact: encode(redact), context: quotedParts(context, trace) });
  return {
    teamKey: digestOf(identity).slice(0, 12),
    team: { ...graph, name: graph.name || (isFunction ? '' : (firstAgent ?? 'team')) },
    isFunction,
    data,
    // A runner may write a record to disk, so it holds no credential that its trace does not.
    credentials: cassetteSecretsOf(trace).credentials.filter((key) => data.includes(JSON.stringify(key).slice(1, -1))),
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
