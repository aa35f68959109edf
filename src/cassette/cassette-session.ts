import { gatewayModel } from '../http/request.ts';
import type { CallRecorder } from '../session/call-recorder.ts';
import type { ModelRequest, Replayer, Sender, WireResponse } from '../session/replayer.ts';
import { UsageError } from '../support/usage-error.ts';
import { encode } from '../trace/codec.ts';
import { credentialsIn } from '../trace/credentials.ts';
import { eventsOf } from '../trace/events.ts';
import { MASK } from '../trace/masking.ts';
import { misspelt } from '../trace/names.ts';
import { asText, isSameValue, printName } from '../trace/print.ts';
import { traceOf } from '../trace/read.ts';
import { noteSources, replayedSubstitutes, sourcesOf } from '../trace/secrets.ts';
import type { CallSpan, StepSpan, Trace } from '../trace/types.ts';
import { defined } from '../trace/values.ts';
import { CassetteStore, type RunKey } from './cassette-store.ts';
import { type EntryIndex, entryIndex } from './entry-index.ts';
import { compareText, type Entry, type Query, queryOf, type RequestEntry, type ToolEntry } from './file.ts';
import { canonical } from './json.ts';
import { rewrittenReply, withNames, withValues } from './local-values.ts';
import { maskedForms, storedQuery } from './masked-body.ts';
import { Masker } from './masker.ts';
import { missError } from './miss.ts';
import type { CassetteOptions } from './options.ts';
import {
  inPlayingOrder,
  type Owner,
  ownerOfRun,
  ownersOf,
  reliesOnOthers,
  toolSources,
  withoutReplaced,
  withRun,
} from './owners.ts';
import { checkPath, checkWritable } from './path.ts';
import { replayedResponse, storedResponse, substitutesIn, valuesAtMasks } from './repeats.ts';
import { RunSecrets } from './run-secrets.ts';
import { storedRequest } from './stored-request.ts';
import { type Outcome, outcomeOf, replayOutcome, storedOutcome } from './tool-outcome.ts';

const keyOf = (entry: Entry): string => canonical(queryOf(entry));

/** One run's use of a cassette. */
export class CassetteSession implements Replayer {
  readonly mayRecord: boolean;
  /** Whether the app has got a mask or a substitute in the place of a recorded value. */
  hasReplayedMask = false;
  readonly #options: CassetteOptions;
  readonly #mode: string;
  readonly #runKey: RunKey;
  readonly #secrets: RunSecrets;
  readonly #store: CassetteStore;
  readonly #madeUpIds = new Set<string>();
  /** The file's entries under this run's key, when the run began. */
  readonly #before: Entry[] | undefined;
  readonly #index: EntryIndex;
  readonly #owner: Owner;
  /** What this run played or recorded. An entry is made when the run has ended, and every secret is known. */
  readonly #used: { span: CallSpan | StepSpan | undefined; entry(): Entry }[] = [];
  /** Each call's latest recorded start, whose outcome is filled in if the call starts again. */
  readonly #starts = new Map<CallRecorder, { outcome?: Outcome }>();
  /** The users of the entry that answered the latest request. Empty if the model did. */
  #followed: string[] | undefined;
  /** The tool results that were played before a request showed which recording the run follows. */
  readonly #earlyTools: ToolEntry[] = [];
  #hasRecorded = false;

  constructor(options: CassetteOptions, { part, trial, turn }: RunKey, after: object | undefined, prompt: unknown) {
    checkPath(options.path);
    this.#options = options;
    this.#mode = options.record ?? (process.env.AGENT_RECORD || 'none');
    this.mayRecord = this.#mode !== 'none';
    this.#runKey = defined({ part, trial: trial || undefined, turn: turn || undefined });
    this.#secrets = new RunSecrets(options.redact ?? [], sourcesOf(traceOf(after)).cassette);
    this.#store = CassetteStore.open(options.path);
    this.#before = this.#store.read(this.#runKey, this.#mode === 'all');
    this.#owner = ownerOfRun(options.path, this.#runKey, prompt);
    const stored = this.#before?.length || this.mayRecord ? this.#before : this.#store.readAllParts(this.#runKey);
    const playable = this.#mode === 'all' ? [] : inPlayingOrder(stored ?? [], this.#owner);
    this.#index = entryIndex(playable, options.normalize);
  }

  /** For the message of a failed run, since a client that rejects a reply does not say that it was replayed. */
  get hint(): string[] {
    return this.#index.played.size > 0 ? [`The replies were replayed from the cassette ${this.#options.path}.`] : [];
  }

  replay(request: ModelRequest, { agent, step }: Sender): WireResponse | undefined {
    const query = this.#queryFor(request, this.#madeUpIds, this.#secrets);
    const entry = this.#take(query, agent, step?.span) as RequestEntry | undefined;
    this.#followed = entry ? ownersOf(entry) : [];
    for (const early of entry ? this.#earlyTools.splice(0) : [])
      if (!this.#followed.some((id) => ownersOf(early).includes(id)) && this.#hasRival(early))
        throw new UsageError(
          `The cassette ${this.#options.path} gave ${printName(early.tool)} the result of another test. Record this one again, with AGENT_RECORD=missing.`,
        );
    const response = entry && replayedResponse(entry, query, this.#options.normalize);
    const substitutes = entry ? substitutesIn(entry) : [];
    for (const substitute of substitutes) this.#secrets.addReplayed(substitute);
    this.hasReplayedMask ||= substitutes.length > 0 || asText(response).includes(MASK);
    return response && rewrittenReply(response, request, withValues);
  }

  holds(request: ModelRequest): boolean {
    try {
      // With copies, so that this run learns nothing from a request that may be another's.
      const secrets = new RunSecrets(this.#secrets.redact, this.#secrets.found);
      return this.#index.find(this.#queryFor(request, new Set(this.#madeUpIds), secrets), secrets) !== undefined;
    } catch {
      // The request may be another run's, and so one that this run's `normalize` was not written for.
      return false;
    }
  }

  record(request: ModelRequest, { agent, step }: Sender, headers: Headers, seen: () => WireResponse): void {
    const stored = storedRequest(request, this.#madeUpIds);
    this.#secrets.addCredentials(credentialsIn({ url: request.url, headers }));
    this.#keep(step?.span, () => {
      const { query, ...masks } = storedQuery(stored, this.#secrets);
      const sent = valuesAtMasks(query, stored, this.#options.normalize);
      return {
        agent,
        ...this.#runKey,
        request: query,
        ...masks,
        ...storedResponse(rewrittenReply(seen(), request, withNames), stored, sent, this.#secrets),
      };
    });
  }

  mentions(text: string): boolean {
    return JSON.stringify(this.#before ?? []).includes(JSON.stringify(text).slice(1, -1));
  }

  noteMadeUpId(id: string): void {
    this.#madeUpIds.add(id);
  }

  lists(tool: string): boolean {
    return typeof this.#options.tools === 'object' && this.#options.tools.includes(tool);
  }

  replaysTool(tool: string): boolean {
    return !this.mayRecord && (this.#options.tools === true || this.lists(tool));
  }

  standIn(call: CallRecorder, knownTools: () => Set<string>): (() => unknown) | undefined {
    const { agent, span } = call;
    if (span.wrapper || !this.#records(span.name, knownTools)) return undefined;
    const earlier = this.#starts.get(call);
    if (earlier) earlier.outcome ??= outcomeOf(call);
    const asked = { tool: span.name, input: encode(span.input) };
    const entry = this.#take(asked, agent, span) as ToolEntry | undefined;
    this.hasReplayedMask ||= asText([entry?.output, entry?.error, entry?.thrown]).includes(MASK);
    if (entry && !this.#followed) this.#earlyTools.push(entry);
    if (entry) return entry.live ? undefined : () => replayOutcome(entry);
    const start: { outcome?: Outcome } = {};
    this.#starts.set(call, start);
    this.#keep(span, () => {
      const { query, ...masks } = storedQuery(asked, this.#secrets);
      const result = storedOutcome(start.outcome ?? outcomeOf(call), new Masker(this.#secrets));
      return { agent: call.agent, ...this.#runKey, ...query, ...masks, ...result };
    });
    return undefined;
  }

  /** Whether the file has another result for the same call. */
  #hasRival({ tool, input, output }: ToolEntry): boolean {
    return this.#index.entries.some(
      (other) =>
        'tool' in other && other.tool === tool && isSameValue(other.input, input) && !isSameValue(other.output, output),
    );
  }

  /** Finds every secret of a run that has ended, before anything of it is written. The run then masks them too. */
  findSecrets(trace: Trace, context: object): void {
    if (this.#hasRecorded) this.#secrets.learnFromRun(trace, context);
    // Making an entry learns its secrets, which entries before it may repeat.
    for (const { entry } of this.#used) entry();
    noteSources(trace, { ...sourcesOf(trace), cassette: this.#secrets.found });
  }

  /** The calls that got a mask or a substitute. A later request of their agent would have shown a changed result. */
  uncheckedCalls(trace: Trace): CallSpan[] {
    const { steps, tools } = eventsOf(trace);
    const replaced = [MASK, ...replayedSubstitutes(this.#secrets.found)];
    const recorded = this.#used.flatMap(({ span, entry }) =>
      span?.kind === 'call' && !('live' in entry()) ? span.start : [],
    );
    return tools
      .filter(
        ({ call }) => !recorded.includes(call.start) && replaced.some((text) => asText(call.input).includes(text)),
      )
      .filter(
        ({ call, by }) =>
          call.status !== 'pending' && !steps.some(({ step, agent }) => agent === by && step.start > call.start),
      )
      .map(({ call }) => call);
  }

  /** Saves what was recorded. A failure that the test expects is saved only if no model caused it, and it replaces nothing. */
  async close(trace: Trace, failure: 'none' | 'expected' | 'unexpected'): Promise<void> {
    if (!this.mayRecord || failure === 'unexpected') return;
    const [owner, { played }, isAnew] = [this.#owner, this.#index, this.#mode === 'all'];
    const isReplayable = trace.status === 'failed' && eventsOf(trace).steps.every(({ step }) => step.status === 'ok');
    if (failure === 'expected' && !isReplayable) return;
    const onlyReplayed = !isAnew && !this.#hasRecorded;
    if (onlyReplayed && !reliesOnOthers([...played], owner)) return;
    const used = this.#inTraceOrder(trace);
    const kept = (now: Entry[]): Entry[] => (isAnew ? withoutReplaced(now, used, owner, this.#options.normalize) : now);
    if (failure === 'expected' && this.#before && kept(this.#before).length < this.#before.length) return;
    const update = (now: Entry[]): Entry[] => withRun(kept(now), used, played, owner);
    await this.#store.update(this.#runKey, update, { overwritesDamage: isAnew, isOptional: onlyReplayed });
  }

  /** The first release stored a gateway's request without its model, and such an entry still plays. */
  #queryFor(request: ModelRequest, madeUpIds: Set<string>, secrets: RunSecrets): Query {
    secrets.addCredentials(credentialsIn(request));
    const query = storedRequest(request, madeUpIds);
    const earlier = { ...query, path: request.url.pathname };
    return gatewayModel(request.headers) && this.#index.find(earlier, secrets) ? earlier : query;
  }

  #take(query: Query, agent: string, span: CallSpan | StepSpan | undefined): Entry | undefined {
    const sources = 'tool' in query ? toolSources(this.#followed, this.#owner, this.mayRecord) : [undefined];
    let found: ReturnType<EntryIndex['find']>;
    for (const among of sources) found ??= this.#index.find(query, this.#secrets, among);
    const { entry, fills = [] } = found ?? {};
    this.#secrets.learnFromFills(fills);
    if (entry) {
      this.#index.played.add(entry);
      this.#used.push({ span, entry: () => entry });
    } else if (!this.mayRecord)
      throw missError(
        agent,
        maskedForms(query, this.#secrets)[1] as Query,
        this.#before && this.#index,
        this.#options,
        this.hasReplayedMask,
      );
    else if (!this.#hasRecorded) checkWritable(this.#options.path);
    return entry;
  }

  #keep(span: CallSpan | StepSpan | undefined, entry: () => Entry): void {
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
    // A loop's call may start with its step, whose rank must win.
    const ranks = new Map(spans.map(({ start }, index) => [start, index] as const).reverse());
    const ranked = this.#used.map(({ span, entry }) => ({ rank: ranks.get(span?.start ?? -1), entry: entry() }));
    const placed = ranked.filter(({ rank }) => rank !== undefined).sort((a, b) => Number(a.rank) - Number(b.rank));
    const others = ranked.flatMap(({ rank, entry }) => (rank === undefined ? { entry, key: keyOf(entry) } : []));
    others.sort((a, b) => a.key.length - b.key.length || compareText(a.key, b.key));
    return [...placed, ...others].map(({ entry }) => entry);
  }
}
