import { gatewayModel } from '../http/request.ts';
import type { CallRecorder } from '../session/call-recorder.ts';
import type { ModelRequest, Replayer, Sender, WireResponse } from '../session/replayer.ts';
import { UsageError } from '../support/usage-error.ts';
import { encode } from '../trace/codec.ts';
import { eventsOf } from '../trace/events.ts';
import { misspelt } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { traceOf } from '../trace/read.ts';
import { cassetteSecretsOf, noteCassetteSecrets } from '../trace/redaction.ts';
import type { Span, Trace } from '../trace/types.ts';
import { defined } from '../trace/views.ts';
import { CassetteStore, type RunKey, type Update } from './cassette-store.ts';
import { ConcurrentRuns } from './concurrent-runs.ts';
import { EntryIndex } from './entry-index.ts';
import { type Entry, type Query, queryOf, type RequestEntry, type ToolEntry } from './file.ts';
import { canonical } from './json.ts';
import { maskedResponse } from './masked-response.ts';
import { missError } from './miss.ts';
import { type CassetteOptions, modeOf } from './options.ts';
import { RunMasks } from './run-masks.ts';
import { StoredRequests } from './stored-request.ts';
import { type Outcome, outcomeOf, replayOutcome, storedOutcome } from './tool-outcome.ts';

/** One run's use of a cassette. */
export class CassetteSession implements Replayer {
  readonly #options: CassetteOptions;
  readonly #mode: ReturnType<typeof modeOf>;
  readonly #runKey: RunKey;
  readonly #masks: RunMasks;
  readonly #store: CassetteStore;
  readonly #requests = new StoredRequests();
  /** The file's entries under this run's key, when the run began. */
  readonly #before: Entry[] | undefined;
  readonly #index: EntryIndex;
  readonly #concurrent: ConcurrentRuns;
  /** What this run played or recorded. An entry is made when the run has ended, and every secret is known. */
  readonly #used: { span: Span | undefined; entry(): Entry }[] = [];
  /** Each call's latest recorded start, whose outcome is filled in if the call starts again. */
  readonly #starts = new Map<CallRecorder, { outcome?: Outcome }>();
  #hasRecorded = false;

  constructor(options: CassetteOptions, { part, trial, turn }: RunKey, after: object | undefined) {
    this.#options = options;
    this.#mode = modeOf(options);
    this.#runKey = defined({ part, trial: trial || undefined, turn: turn || undefined });
    this.#masks = new RunMasks(options.redact ?? [], cassetteSecretsOf(traceOf(after)));
    this.#store = CassetteStore.open(options.path);
    this.#before = this.#store.read(this.#runKey, this.#mode === 'all');
    this.#index = new EntryIndex(this.#mode === 'all' ? [] : (this.#before ?? []), options.normalize);
    this.#concurrent = new ConcurrentRuns(options.path, canonical(this.#runKey), after);
  }

  /** For a run that failed. A client's complaint about a reply does not say where that came from. */
  get hint(): string[] {
    return this.#index.played.size > 0 ? [`The replies were replayed from the cassette ${this.#options.path}.`] : [];
  }

  get mayRecord(): boolean {
    return this.#mode !== 'none';
  }

  get hasReplayedMask(): boolean {
    return this.#index.hasPlayedMask;
  }

  replay(request: ModelRequest, { agent, step }: Sender): WireResponse | undefined {
    this.#masks.learnFromHeaders(request);
    const query = this.#queryFor(request, this.#requests, this.#masks);
    const entry = this.#take(query, 'model request', agent, step?.span);
    return (entry as RequestEntry | undefined)?.response;
  }

  holds(request: ModelRequest): boolean {
    try {
      const masks = new RunMasks(this.#masks.redact, this.#masks.secrets);
      masks.learnFromHeaders(request);
      return this.#index.find(this.#queryFor(request, this.#requests.copy(), masks), masks) !== undefined;
    } catch {
      // The request may be another run's, and so one that this run's `normalize` was not written for.
      return false;
    }
  }

  record(request: ModelRequest, { agent, step }: Sender, headers: Headers, seen: () => WireResponse): void {
    const stored = this.#requests.of(request);
    this.#masks.learnFromHeaders({ url: request.url, headers });
    this.#keep(step?.span, () => {
      const { query, ...masks } = this.#masks.stored(stored);
      return { agent, ...this.#runKey, request: query, ...masks, response: maskedResponse(seen(), this.#masks.masker) };
    });
  }

  noteMadeUpId(id: string): void {
    this.#requests.noteMadeUpId(id);
  }

  lists(tool: string): boolean {
    return typeof this.#options.tools === 'object' && this.#options.tools.includes(tool);
  }

  standIn(call: CallRecorder, knownTools: () => Set<string>): (() => unknown) | undefined {
    const { agent, span } = call;
    if (span.wrapper || !this.#records(span.name, knownTools)) return undefined;
    const earlier = this.#starts.get(call);
    if (earlier) earlier.outcome ??= outcomeOf(call);
    const query = { tool: span.name, input: encode(span.input) };
    const entry = this.#take(query, `call to ${printName(span.name)}`, agent, span) as ToolEntry | undefined;
    if (!entry) this.#recordCall(call, query);
    if (!entry || entry.live) return undefined;
    return () => replayOutcome(entry);
  }

  /** Finds every secret of a run that has ended, before anything of it is written. The report masks the credentials too. */
  findSecrets(trace: Trace, context: object): void {
    if (this.#hasRecorded) this.#masks.learnFromRun(trace, context);
    // Making an entry learns its secrets, which entries before it may repeat.
    for (const { entry } of this.#used) entry();
    noteCassetteSecrets(trace, this.#masks.secrets);
  }

  /** Saves what was recorded. A failure that the test expects is saved only if no model caused it, and no recording is lost. */
  async close(trace: Trace, failure: 'none' | 'expected' | 'unexpected'): Promise<void> {
    const isReplayableFailure = (): boolean =>
      !this.#before?.length &&
      trace.status === 'failed' &&
      eventsOf(trace).steps.every(({ step }) => step.status === 'ok');
    try {
      if (this.#mode !== 'none' && (failure === 'none' || (failure === 'expected' && isReplayableFailure())))
        await this.#save(trace);
    } finally {
      this.#concurrent.leave();
    }
  }

  /** Writes this run's entries in place of the old ones under its key, except those that other runs need. */
  async #save(trace: Trace): Promise<void> {
    const entriesOfRun = this.#inTraceOrder(trace);
    const concurrent = this.#concurrent;
    const overwritesDamage = this.#mode === 'all';
    const current = () => ({ isUsedElsewhere: concurrent.isUsedElsewhere, kept: concurrent.kept });
    const onlyReplayed = !this.#hasRecorded && this.#mode === 'missing';
    // A deferred write happens after the concurrent runs have left, so note now which entries they use.
    const atClose = this.#store.defers ? current() : undefined;
    const seen = atClose && (this.#store.read(this.#runKey, overwritesDamage) ?? []);
    const update: Update = (now) => {
      const { isUsedElsewhere, kept } = atClose ?? current();
      if (onlyReplayed && without(entriesOfRun, now).length === 0) return undefined;
      const replaced = this.#mode === 'all' ? this.#replacedBy(entriesOfRun) : [];
      const others = without(now, isUsedElsewhere ? replaced : without(seen ?? now, kept));
      return [...without(others, entriesOfRun), ...entriesOfRun];
    };
    for (const entry of entriesOfRun) concurrent.keep(entry);
    await this.#store.update(this.#runKey, update, { overwritesDamage, isOptional: onlyReplayed });
  }

  /** The old entries that would otherwise play ahead of these new ones. */
  #replacedBy(entries: Entry[]): Entry[] {
    const asked = new Set(entries.map((entry) => canonical(queryOf(entry))));
    return (this.#before ?? []).filter((entry) => asked.has(canonical(queryOf(entry))));
  }

  /** The first release stored a gateway's request without its model, and such an entry still plays. */
  #queryFor(request: ModelRequest, requests: StoredRequests, masks: RunMasks): Query {
    const query = requests.of(request);
    const earlier = { ...query, path: request.url.pathname };
    return gatewayModel(request.headers) && this.#index.find(earlier, masks) ? earlier : query;
  }

  #take(query: Query, what: string, agent: string, span: Span | undefined): Entry | undefined {
    const { entry, fills = [] } = this.#index.find(query, this.#masks) ?? {};
    this.#masks.learnFromFills(fills);
    if (entry) {
      this.#index.played.add(entry);
      this.#concurrent.keep(entry);
      this.#used.push({ span, entry: () => entry });
    } else if (this.#mode === 'none') {
      const [, masked] = this.#masks.forms(query);
      throw missError(`${printName(agent)}'s ${what}`, agent, masked, this.#before && this.#index, this.#options);
    }
    return entry;
  }

  #recordCall(call: CallRecorder, asked: Pick<ToolEntry, 'tool' | 'input'>): void {
    const start: { outcome?: Outcome } = {};
    this.#starts.set(call, start);
    this.#keep(call.span, () => {
      const { query, ...masks } = this.#masks.stored(asked);
      const result = storedOutcome(start.outcome ?? outcomeOf(call), this.#masks.masker);
      return { agent: call.agent, ...this.#runKey, ...query, ...masks, ...result };
    });
  }

  #keep(span: Span | undefined, entry: () => Entry): void {
    this.#hasRecorded = true;
    this.#used.push({ span, entry });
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
