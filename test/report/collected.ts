import { afterEach, beforeEach } from 'vitest';
import { collectRuns } from '../../src/report/collect.ts';
import { collector } from '../../src/run/collector.ts';

/** A list that holds the current test's runs, as a reporter would get them. */
export function collectedRuns() {
  const runs = [];
  beforeEach(() => {
    runs.length = 0;
    collectRuns(() => (record) => runs.push(record));
  });
  afterEach(() => {
    delete collector.begin;
  });
  return runs;
}
