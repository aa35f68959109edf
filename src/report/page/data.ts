import type { Json, PageData, RunDetail } from '../model.ts';

export const report: PageData = JSON.parse(document.getElementById('report')?.textContent ?? '');

/** Parses a run's detail, and puts its long values back. */
export function detailIn(text: string): RunDetail {
  const detail: RunDetail = JSON.parse(text);
  for (const { list, position, index, isJson } of detail.moved ?? []) {
    const value = report.shared[index] as Json;
    detail[list][position] = isJson ? JSON.stringify(value) : value;
  }
  return detail;
}
