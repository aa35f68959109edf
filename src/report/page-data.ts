import { getOrAdd, jsonIn } from '../trace/values.ts';
import type { Json, PageData, Report, RunDetail, RunSummary, SharedValue } from './model.ts';

/** In characters. A browser cannot parse much more than five times this. */
const MAX_DETAILS = 100_000_000;
const MIN_SHARED = 1000;

/**
 * The report with each long value stored once, although a tool's result is in a prompt too, and often in many runs.
 * Failed tests come first, so passing runs are the first to lose their timeline.
 */
export function pageDataOf(report: Report): PageData {
  const shared: Json[] = [];
  const indexes = new Map<string, number>();
  const share = (value: Json, json: string): number => getOrAdd(indexes, json, () => shared.push(value) - 1);
  let room = MAX_DETAILS;

  const packed = ({ detail: text, ...run }: RunSummary): RunSummary => {
    if (text === undefined || text.length > room) return run;
    room -= text.length;
    const detail: RunDetail = JSON.parse(text);
    const moved: SharedValue[] = [];
    for (const list of ['values', 'texts'] as const)
      for (const [position, value] of detail[list].entries()) {
        const json = JSON.stringify(value);
        if (json.length < MIN_SHARED) continue;
        // A prompt holds a tool's result as its JSON.
        const parsed = typeof value === 'string' ? (jsonIn(value) as Json | undefined) : undefined;
        const isJson = parsed !== undefined && JSON.stringify(parsed) === value;
        moved.push({ list, position, isJson, index: isJson ? share(parsed, value) : share(value, json) });
        detail[list][position] = '';
      }
    return { ...run, detail: moved.length === 0 ? text : JSON.stringify({ ...detail, moved }) };
  };
  return { ...report, tests: report.tests.map((test) => ({ ...test, runs: test.runs.map(packed) })), shared };
}
