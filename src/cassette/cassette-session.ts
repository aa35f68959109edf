import type { CallRecorder } from '../session/call-recorder.ts';
import type { ModelRequest, Replayer, Sender, WireResponse } from '../session/replayer.ts';
import { UsageError } from '../support/usage-error.ts';
import { decode, encode } from '../trace/codec.ts';
import { eventsOf } from '../trace/events.ts';
import { misspelt } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import type { Span, Trace } from '../trace/types.ts';
import { bareError } from '../trace/values.ts';
import { defined } from '../trace/views.ts';
import { ConcurrentRuns } from './concurrent-runs.ts';
import { EntryIndex, type Query, queryOf } from './entry-index.ts';
import { type Entry, type RequestEntry, readCassette, type ToolEntry } from './file.ts';
import { canonical } from './json.ts';
import { Masker } from './masker.ts';
import { missError } from './miss.ts';
import { type CassetteOptions, modeOf } from './options.ts';
import { StoredRequests } from './stored-request.ts';

/** Which of the runs that share a file this is: its scenario case or rubric, its trial, and its turn in a conversation. */
export type RunKey = Pick<Entry, 'part' | 'trial' | 'turn'>;

/** One run's use of a cassette. */
export class CassetteSession implements Replayer {
  readonly #options: CassetteOptions;
  readonly #mode: ReturnType<typeof modeOf>;
  readonly #runKey: RunKey;
  readonly #masker: Masker;
  readonly #requests = new StoredRequests();
  /** The file's entries under this run's key, when the run began. */
  readonly #before: Entry[] | undefined;
  readonly #index: EntryIndex;
  readonly #concurrent: ConcurrentRuns;
  /** What this run played or recorded. An entry is made when the run has ended, and every secret is known. */
  readonly #used: { span: Span | undefined; entry(): Entry }[] = [];
  #hasRecorded = false;

  constructor(options: CassetteOptions, { part, trial, turn }: RunKey, after: object | undefined) {
    this.#options = options;
    this.#mode = modeOf(options);
    this.#runKey = defined({ part, trial: trial || undefined, turn: turn || undefined });
    this.#masker = new Masker(options.redact);
    this.#before = this.#read()?.filter((entry) => this.#owns(entry));
    this.#index = new EntryIndex(this.#mode === 'all' ? [] : (this.#before ?? []), options.normalize);
    this.#concurrent = new ConcurrentRuns(options.path, after);
  }

  /** For a run that failed. A client's complaint about a reply does not say where that came from. */
  get hint(): string[] {
    return this.#index.played.size > 0 ? [`The replies were replayed from the cassette ${this.#options.path}.`] : [];
  }

  replay(request: ModelRequest, { agent, step }: Sender): WireResponse | undefined {
    this.#masker.learnFrom(request);
    const entry = this.#take(this.#requests.of(request), `${printName(agent)}'s model request`, agent, step?.span);
    return (entry as RequestEntry | undefined)?.response;
  }

  holds(request: ModelRequest): boolean {
    try {
      const query = this.#requests.copy().of(request);
      return this.#index.has(this.#masked(query)) || this.#index.has(query);
    } catch {
      // The request may be another run's, and so one that this run's `normalize` was not written for.
      return false;
    }
  }

  record(request: ModelRequest, { agent, step }: Sender, headers: Headers, seen: () => WireResponse): void {
    const masker = this.#masker;
    const stored = this.#requests.of(request);
    masker.learnFrom({ url: request.url, headers });
    this.#keep(step?.span, () => {
      const { body, events, text, ...response } = seen();
      const content = {
        body: masker.json(body),
        events: events && masker.events(events),
        text: text && masker.text(text),
      };
      return { agent, ...this.#runKey, request: this.#masked(stored), response: { ...response, ...defined(content) } };
    });
  }

  standIn(call: CallRecorder, knownTools: () => Set<string>): (() => unknown) | undefined {
    const { agent, span } = call;
    if (span.wrapper || !this.#records(span.name, knownTools)) return undefined;
    const query = { tool: span.name, input: encode(span.input) };
    const entry = this.#take(query, `${printName(agent)}'s call to ${printName(span.name)}`, agent, span) as
      | ToolEntry
      | undefined;
    if (!entry) this.#keep(span, () => ({ agent, ...this.#runKey, ...this.#masked(query), ...this.#resultOf(call) }));
    if (!entry || entry.live) return undefined;
    return () => {
      if (entry.error) throw bareError(entry.error.name, entry.error.message);
      return decode(entry.output);
    };
  }

  /** Saves what was recorded. A failure that the test expects is saved only if no model caused it, and no recording is lost. */
  async close(trace: Trace, failure: 'none' | 'expected' | 'unexpected'): Promise<void> {
    const isWhole = (): boolean =>
      !this.#before?.length &&
      trace.status === 'failed' &&
      eventsOf(trace).steps.every(({ step }) => step.status === 'ok');
    try {
      if (this.#mode !== 'none' && (failure === 'none' || (failure === 'expected' && isWhole())))
        await this.#save(trace);
    } finally {
      this.#concurrent.leave();
    }
  }

  /** Writes this run's entries in place of the old ones under its key, except those that other runs need. */
  async #save(trace: Trace): Promise<void> {
    const own = this.#inTraceOrder(trace);
    const concurrent = this.#concurrent;
    const { saveCassette } = await import('./save.ts');
    const update = (): Entry[] | undefined => {
      const all = this.#read() ?? [];
      const now = all.filter((entry) => this.#owns(entry));
      const others = concurrent.isUsedElsewhere
        ? without(now, this.#mode === 'all' ? this.#replacedBy(own) : [])
        : without(now, without(now, concurrent.kept));
      if (!this.#hasRecorded && this.#mode === 'missing' && without(own, now).length === 0) return undefined;
      for (const entry of own) concurrent.keep(entry);
      return [...all.filter((entry) => !this.#owns(entry)), ...without(others, own), ...own];
    };
    await saveCassette(this.#options.path, update, () => concurrent.noteOwnChange());
  }

  /** The old entries that would otherwise play ahead of these new ones. */
  #replacedBy(entries: Entry[]): Entry[] {
    const asked = new Set(entries.map((entry) => canonical(queryOf(entry))));
    return (this.#before ?? []).filter((entry) => asked.has(canonical(queryOf(entry))));
  }

  #read(): Entry[] | undefined {
    try {
      return readCassette(this.#options.path);
    } catch (error) {
      if (this.#mode === 'all') return undefined;
      throw error;
    }
  }

  #owns({ part, trial, turn }: Entry): boolean {
    return part === this.#runKey.part && trial === this.#runKey.trial && turn === this.#runKey.turn;
  }

  #take(query: Query, what: string, agent: string, span: Span | undefined): Entry | undefined {
    const masked = this.#masked(query);
    // Without masks too, since this run's key may be a placeholder that also occurs as ordinary text.
    const entry = this.#index.take(masked) ?? this.#index.take(query);
    if (entry) this.#concurrent.keep(entry);
    if (entry) this.#used.push({ span, entry: () => entry });
    else if (this.#mode === 'none') throw missError(what, agent, masked, this.#before && this.#index, this.#options);
    return entry;
  }

  #keep(span: Span | undefined, entry: () => Entry): void {
    this.#hasRecorded = true;
    this.#used.push({ span, entry });
  }

  /** Masks the fields' values, but never an entry's own keys. */
  #masked<Value extends object>(fields: Value): Value {
    const masked = Object.entries(fields).map(([key, value]) => [
      key,
      key === 'tool' ? value : this.#masker.json(value),
    ]);
    return Object.fromEntries(masked);
  }

  #records(tool: string, knownTools: () => Set<string>): boolean {
    const { tools = false } = this.#options;
    if (typeof tools === 'boolean') return tools;
    if (tools.includes(tool)) return true;
    const typo = tools.find((name) => misspelt(name, [tool]) && !knownTools().has(name));
    if (typo)
      throw new UsageError(
        `cassette: \`tools\` lists ${printName(typo)}, which is no tool. Did you mean ${printName(tool)}?`,
      );
    return false;
  }

  /** A tool that runs agents or steers a graph must run again, or the replay would take another course. */
  #resultOf({ span, result }: CallRecorder): Pick<ToolEntry, 'output' | 'error' | 'live'> {
    if (span.branches.length > 0) return { live: true };
    if (span.error) return { error: { name: span.error.name, message: this.#masker.text(span.error.message) } };
    return result ? { output: this.#masker.encoded(result.value) } : { live: true };
  }

  /** Parallel requests arrive in any order. The trace's order is the same each time. */
  #inTraceOrder(trace: Trace): Entry[] {
    const { steps, tools } = eventsOf(trace);
    const spans = [...steps.map(({ step }) => step), ...tools.map(({ call }) => call)];
    const ranks = new Map(spans.map(({ start }, index) => [start, index]));
    const ranked = this.#used.map(({ span, entry }) => ({ rank: ranks.get(span?.start ?? -1), entry: entry() }));
    const placed = ranked.filter(({ rank }) => rank !== undefined).sort((a, b) => Number(a.rank) - Number(b.rank));
    const others = ranked
      .filter(({ rank }) => rank === undefined)
      .map(({ entry }) => ({ entry, key: canonical(queryOf(entry)) }));
    others.sort((a, b) => a.key.length - b.key.length || Number(a.key > b.key) - Number(a.key < b.key));
    return [...placed, ...others].map(({ entry }) => entry);
  }
}

/** `entries` less one copy for each of `others`. */
function without(entries: Entry[], others: Entry[]): Entry[] {
  const counts = new Map<string, number>();
  for (const key of others.map(canonical)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return entries.filter((entry) => {
    const key = canonical(entry);
    const count = counts.get(key) ?? 0;
    counts.set(key, count - 1);
    return count <= 0;
  });
}
