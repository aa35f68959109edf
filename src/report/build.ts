import { stripVTControlCharacters } from 'node:util';
import { decode } from '../trace/codec.ts';
import { eventsOf } from '../trace/events.ts';
import { mask, type Redaction } from '../trace/masking.ts';
import { plural, shorten } from '../trace/print.ts';
import { lastUserText } from '../trace/prompts.ts';
import { Secrets } from '../trace/redaction.ts';
import type { Trace } from '../trace/types.ts';
import { tokensOf } from '../trace/views.ts';
import type { RunRecord } from './collect.ts';
import type { SeenRun } from './coverage.ts';
import { without } from './exclude.ts';
import { layoutOf } from './layout.ts';
import type { Report, RunSummary } from './model.ts';
import type { ReporterOptions, TestRuns } from './options.ts';
import { coverageOf } from './teams.ts';
import { durationOf, timelineOf } from './timeline.ts';

type OpenedRun = Omit<SeenRun, 'test'> & { secrets: Secrets };

/** The same tests give the same report, in whichever order their files finished. */
export function buildReport(given: TestRuns[], { redact = [], exclude = [] }: ReporterOptions): Report {
  const sorted = given.toSorted(
    (a, b) => Number(b.failures.length > 0) - Number(a.failures.length > 0) || a.file.localeCompare(b.file, 'en'),
  );
  const tests = sorted.map((test) => ({ ...test, runs: test.runs.map((record) => opened(record, redact)) }));
  const teams = coverageOf(
    tests.flatMap(({ runs }, test) => runs.filter(({ trace }) => !trace.isExplored).map((run) => ({ ...run, test }))),
  );
  return {
    teams: teams.map((team) => without(team, exclude)).map((team) => ({ ...team, layout: layoutOf(team) })),
    tests: tests.map(({ file, name, failures, runs }) => {
      const masked = (text: string): string => runs.reduce((rest, { secrets }) => secrets.maskMessage(rest), text);
      return {
        file,
        name: masked(name),
        failures: failures.map((text) => masked(stripVTControlCharacters(text))),
        runs: runs.map(summaryOf),
      };
    }),
  };
}

function opened({ teamKey, team, data, credentials }: RunRecord, redact: Redaction): OpenedRun {
  const encoded = JSON.parse(data);
  const trace = decode(encoded.trace) as Trace;
  const rules = [...redact, ...(decode(encoded.redact) as Redaction)];
  return { teamKey, team, trace, secrets: new Secrets(trace, rules, encoded.context, credentials) };
}

function summaryOf({ team, trace, secrets: { rules: redact } }: OpenedRun): RunSummary {
  const { steps, agents, tools } = eventsOf(trace);
  const { total } = tokensOf(trace);
  const brief = (text: string): string => shorten(mask(text, redact), 300);
  const names = new Set([...agents.map(({ activation }) => activation.agent), ...tools.map(({ call }) => call.name)]);
  return {
    team: team.name,
    status: trace.status,
    prompt: brief(lastUserText(trace.prompt ?? '')),
    facts: [
      plural(steps.length, 'step'),
      ...(total > 0 ? [plural(total, 'token')] : []),
      durationOf(trace.latencyMs),
    ].join(' · '),
    words: [...names, brief(trace.text), brief(trace.error?.message ?? '')].join(' '),
    detail: JSON.stringify(timelineOf(trace, redact)),
  };
}
