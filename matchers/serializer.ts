import { outline } from '../src/trace/outline.ts';
import { holdsTrace, traceOf } from '../src/trace/read.ts';
import type { Trace } from '../src/trace/types.ts';

/** Prints a run, an adapter's result or its metadata as the run's outline. */
export const serializer = {
  test: holdsTrace,
  serialize: (value: unknown, _config: unknown, indentation: string): string =>
    outline(traceOf(value) as Trace).replaceAll('\n', `\n${indentation}`),
};
