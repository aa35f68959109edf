import { messageOf } from './capture.ts';
import { decode } from './codec.ts';
import { eventsOf } from './events.ts';
import { migrateFromVersion1 } from './migrate.ts';
import { ENDINGS } from './outline.ts';
import { TRACE_VERSION, type Trace } from './types.ts';
import { type Fields, getOrAdd, isObject } from './values.ts';

/** Registered, because the ESM and CommonJS builds must read each other's runs. */
export const TRACE: unique symbol = Symbol.for(`agent-matchers.trace.${TRACE_VERSION}`);
export const SAVED_RUN = 'agent-matchers/run';

const decoded = new WeakMap<object, Trace>();

/** Whether `traceOf` would find a trace in this value. */
export function holdsTrace(value: unknown): boolean {
  return holderOf(value) !== undefined;
}

/** The trace of a run, a saved run, an adapter's result or its metadata. */
export function traceOf(value: unknown): Trace | undefined {
  const holder = holderOf(value);
  if (!holder) return undefined;
  return TRACE in holder ? (holder[TRACE] as Trace) : getOrAdd(decoded, holder, () => readSaved(holder));
}

function holderOf(value: unknown): Fields | undefined {
  if (!isObject(value)) return undefined;
  if (TRACE in value || value.format === SAVED_RUN) return value;
  const metadata = isObject(value.raw) ? value.raw.metadata : undefined;
  return isObject(metadata) && TRACE in metadata ? metadata : undefined;
}

function readSaved({ version, trace: json }: Fields): Trace {
  if (typeof version === 'number' && version > TRACE_VERSION) {
    throw new Error(
      `This run was saved in format ${version}, and this agent-matchers reads up to format ${TRACE_VERSION}. Upgrade agent-matchers.`,
    );
  }
  try {
    const trace = decode(json) as Trace | undefined;
    if (!trace || ![1, TRACE_VERSION].includes(trace.version) || !Object.hasOwn(ENDINGS, trace.status))
      throw new Error('it has no trace');
    const isOld = trace.version < TRACE_VERSION;
    if (!trace.team?.agents || !trace.prompts?.texts || !trace.branches || !(isOld || Array.isArray(trace.gaps)))
      throw new Error('part of its trace is missing');
    if (isOld) migrateFromVersion1(trace);
    eventsOf(trace);
    return trace;
  } catch (cause) {
    throw new Error(`This saved run is damaged: ${messageOf(cause)}. Save it again with JSON.stringify(run).`, {
      cause,
    });
  }
}
