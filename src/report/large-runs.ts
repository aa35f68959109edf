// Keeps a report's memory bounded. A large run waits on disk until its test's status says whether it is kept whole.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { types } from 'node:util';
import { uuid } from '../support/uuid.ts';
import { decode, encode } from '../trace/codec.ts';
import { mapData } from '../trace/secrets.ts';
import type { Trace } from '../trace/types.ts';
import { bareError, type Fields, isError, isObject } from '../trace/values.ts';
import { rankOf } from './model.ts';
import type { TestRuns } from './options.ts';
import type { RunContent, RunRecord } from './records.ts';

/** Sizes are in characters. This is the total of the runs that are kept whole. */
const MAX_WHOLE_RUNS = 50_000_000;
const MAX_RUN_IN_MEMORY = 20_000;
const MAX_SHORT_VALUE = 2000;
const LEFT_OUT = '[Left out: the report keeps long values for only 50 MB of runs]';

/** A run's data for its record. That of a large run goes to a file in `folder`, and the record holds it without long values. */
export function runData(
  trace: Trace,
  context: unknown,
  folder: string | undefined,
): Pick<RunContent, 'data' | 'file' | 'isShortened'> {
  if (isLongerThan(MAX_WHOLE_RUNS, trace)) return { data: shortenedData(trace, context), isShortened: true };
  const data = JSON.stringify({ trace: encode(trace), context });
  if (!folder || data.length <= MAX_RUN_IN_MEMORY) return { data };
  const path = join(folder, uuid());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(path, data);
  return { data: shortenedData(trace, context), file: { path, size: data.length } };
}

/** The runs of the test files that have ended. */
export class RunBudget {
  readonly #files = new Map<unknown, TestRuns[]>();

  /** Brings a file's runs into memory, in place, and shortens those that no longer fit: passing ones first, and the largest of them. */
  add(file: unknown, tests: TestRuns[]): void {
    this.#files.set(file, tests);
    const whole = [...this.#files.values()]
      .flat()
      .flatMap((test) => test.runs.map((run) => ({ run, rank: rankOf(test), size: run.file?.size ?? run.data.length })))
      .filter(({ run }) => !run.isShortened)
      .sort((a, b) => a.rank - b.rank || a.size - b.size);
    let room = MAX_WHOLE_RUNS;
    for (const { run, size } of whole) {
      load(run, size <= room);
      if (size <= room) room -= size;
    }
  }
}

function load(run: RunRecord, fits: boolean): void {
  const { file } = run;
  delete run.file;
  run.isShortened = !fits;
  try {
    if (file && fits) run.data = readFileSync(file.path, 'utf8');
    if (file) rmSync(file.path);
    else if (!fits) {
      const { trace, context } = JSON.parse(run.data);
      run.data = shortenedData(decode(trace) as Trace, context);
    }
  } catch {
    // A lost file costs only the long values, and damaged data is reported when the run is opened.
  }
}

/** No part of a long value stays, since a later rule could not find a secret that was cut in two. */
function shortenedData(trace: Trace, context: unknown): string {
  const shortened = mapData(trace, (value) => {
    if (!isLongerThan(MAX_SHORT_VALUE, value)) return value;
    return isError(value) ? bareError(value.name, LEFT_OUT) : LEFT_OUT;
  });
  return JSON.stringify({ trace: encode(shortened), context });
}

/** Estimates the length of a value's JSON, and stops at the limit. The loop reads no global, which is slow in Jest's sandbox. */
function isLongerThan(limit: number, root: unknown): boolean {
  const seen = new Set<object>();
  const queue = [root];
  let length = 0;
  for (const value of queue) {
    length += typeof value === 'string' ? value.length : 4;
    if (isObject(value) && !seen.has(value)) {
      seen.add(value);
      if (types.isUint8Array(value)) length += value.length;
      else if (types.isMap(value) || types.isSet(value)) queue.push([...value]);
      else for (const key in value) queue.push(key, (value as Fields)[key]);
      if (types.isNativeError(value)) queue.push(value.message, value.cause);
    }
    if (length > limit) return true;
  }
  return false;
}
