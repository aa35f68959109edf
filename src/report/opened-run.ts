import { decode } from '../trace/codec.ts';
import { eventsOf } from '../trace/events.ts';
import { KnownValues } from '../trace/known-values.ts';
import type { Redaction } from '../trace/masking.ts';
import { Secrets } from '../trace/redaction.ts';
import { TRACE_VERSION, type Trace } from '../trace/types.ts';
import type { TestRuns } from './options.ts';
import type { RunRecord } from './records.ts';

/** A record with its trace decoded, and what must be masked in it. */
export interface OpenedRun extends Omit<RunRecord, 'data' | 'credentials'> {
  trace: Trace;
  /** The rules of the reporter and of the run's cassette. */
  redact: Redaction;
  secrets: Secrets;
}

export type OpenedTest = { test: TestRuns; runs: OpenedRun[] };

const NO_RUN: Trace = {
  version: TRACE_VERSION,
  status: 'completed',
  text: '',
  startedAt: 0,
  latencyMs: 0,
  team: { agents: [], declaresHandoffs: false },
  branches: [],
  gaps: [],
  prompts: { texts: [], messages: [] },
};

export function openRun({ data, credentials, ...record }: RunRecord, given: Redaction): OpenedRun {
  const encoded = JSON.parse(data);
  const trace = decode(encoded.trace) as Trace;
  const redact = [...given, ...(decode(encoded.redact) as Redaction)];
  // A handoff's input and a turn's own result are shown too, so secrets are sought in them.
  const transferInputs = eventsOf(trace).transfers.map(({ transfer }) => transfer.input);
  const others = [encoded.context, trace.turns?.map(({ output }) => output), transferInputs];
  return { ...record, trace, redact, secrets: new Secrets(trace, redact, others, credentials) };
}

/** The secrets of several runs together, for a text that belongs to none of them. */
export function secretsOfAll(runs: OpenedRun[], given: Redaction): Secrets {
  const rules = [...given, ...runs.flatMap(({ redact }) => redact)];
  const values = runs.flatMap(({ secrets }) =>
    secrets.rules.flatMap((rule) => (rule instanceof KnownValues ? [...rule.values] : [])),
  );
  const distinct = new Map(rules.map((rule) => [`${typeof rule} ${rule}`, rule]));
  return new Secrets(NO_RUN, [...distinct.values()], undefined, [...new Set(values)]);
}
