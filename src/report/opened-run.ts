import { decode } from '../trace/codec.ts';
import { credentialsInEnvironment } from '../trace/credentials.ts';
import { uniqueParts } from '../trace/graph.ts';
import type { Redaction } from '../trace/masking.ts';
import { type SecretSources, Secrets } from '../trace/redaction.ts';
import { findSecrets, maskedTrace } from '../trace/secrets.ts';
import type { Trace } from '../trace/types.ts';
import type { TestRuns } from './options.ts';
import type { RunRecord } from './records.ts';
import { decryptSecrets } from './worker-settings.ts';

/** A record with its masked trace decoded, and the secrets that a failure may repeat. */
export interface OpenedRun extends Omit<RunRecord, 'data' | 'secrets'> {
  trace: Trace;
  secrets: SecretSources;
}

export type OpenedTest = { test: TestRuns; runs: OpenedRun[] };

/** A worker has masked the trace, but a merge of shards may have rules that the shards did not. */
export function openRun({ data, secrets: encrypted, ...record }: RunRecord, redact: Redaction): OpenedRun {
  const encoded = JSON.parse(data);
  const trace = decode(encoded.trace) as Trace;
  const secrets = decryptSecrets(encrypted);
  if (redact.length === 0) return { ...record, trace, secrets };
  const more = findSecrets(trace, redact, encoded.context);
  const values = [...(secrets.values ?? []), ...more.values];
  return { ...record, trace: maskedTrace(trace, more), secrets: { ...secrets, values } };
}

/** The secrets of several runs together, for a text that belongs to none of them. */
export function secretsOfAll(runs: { secrets: SecretSources }[], redact: Redaction): Secrets {
  const rules = [...redact, ...runs.flatMap(({ secrets }) => secrets.redact ?? [])];
  return new Secrets({
    redact: uniqueParts(rules, (rule) => `${typeof rule} ${rule}`),
    credentials: [
      ...new Set([...credentialsInEnvironment(), ...runs.flatMap(({ secrets }) => secrets.credentials ?? [])]),
    ],
    values: runs.flatMap(({ secrets }) => secrets.values ?? []),
  });
}
