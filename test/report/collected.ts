import { afterEach, beforeEach } from 'vitest';
import { collectRuns } from '../../src/report/collect.ts';
import { collector } from '../../src/run/collector.ts';
import { ON_EXCERPT } from '../../src/trace/excerpt.ts';

/** Lists that hold the current test's runs and evidence, as a reporter would get them, and a way to end that test. */
export function collectedTest() {
  const collected = { runs: [], evidence: [], end: undefined };
  beforeEach(() => {
    collected.runs.length = 0;
    collected.evidence.length = 0;
    collected.end = collectRuns(
      () => (record) => collected['data' in record ? 'runs' : 'evidence'].push(record),
    ).endTest;
  });
  afterEach(() => {
    for (const hook of Object.keys(collector)) delete collector[hook];
    delete globalThis[ON_EXCERPT];
  });
  return collected;
}

export const collectedRuns = () => collectedTest().runs;

/** A test with these runs, as a reporter hands it to `buildReport`. */
export const entryOf = (runs, messages = []) => ({
  file: 'a',
  name: 'a',
  status: messages.length > 0 ? 'failed' : 'passed',
  failures: messages.map((message) => ({ message })),
  runs,
  evidence: [],
});
