import type { ModelRequest, WireResponse } from '../session/replayer.ts';
import { eventsOf } from '../trace/events.ts';
import { MASK, type Redaction } from '../trace/masking.ts';
import { type CassetteSecrets, valuesIn } from '../trace/redaction.ts';
import type { Trace } from '../trace/types.ts';
import { credentialsIn } from './credentials.ts';
import { withEarlierMasks } from './earlier-masks.ts';
import type { Query } from './entry-index.ts';
import { maskedBody } from './masked-body.ts';
import { maskedResponse } from './masked-response.ts';
import { FoundSecrets, Masker } from './masker.ts';
import { type Fill, type MaskKind, MaskTags } from './masks.ts';
import { storedResult } from './stored-result.ts';

/** Keeps credentials, and what the user lists, out of one run's entries. */
export class RunMasks {
  readonly redact: Redaction;
  readonly #found: FoundSecrets;
  readonly #masker: Masker;

  /** `earlier` is what the conversation's turns so far have found. */
  constructor(redact: Redaction, earlier: CassetteSecrets) {
    this.redact = redact;
    this.#found = new FoundSecrets(earlier);
    this.#masker = new Masker(redact, this.#found);
  }

  get secrets(): CassetteSecrets {
    return this.#found.summary;
  }

  get credentials(): Set<string> {
    return this.#found.credentials;
  }

  learnFromHeaders(request: Pick<ModelRequest, 'url' | 'headers'>): void {
    this.#found.addCredentials(credentialsIn(request));
  }

  /** What stood in the place of an entry's masks must stay out of the entries that are recorded after it. */
  learnFromFills(fills: Fill[]): void {
    for (const [value, kind] of fills)
      if (kind === 'credential') this.#found.addCredentials([value]);
      else if (kind !== 'word') this.#found.addValues([value]);
  }

  /** Instructions quote the context, and a model may be sent a tool's result without its keys. */
  learnFromRun(trace: Trace, context: object): void {
    const keys = this.redact.filter((rule) => typeof rule === 'string');
    const calls = eventsOf(trace).tools.map(({ call }) => [call.input, call.output]);
    if (this.redact.length > 0) this.#found.addValues(valuesIn(calls, this.redact));
    if (keys.length > 0) this.#found.addValues(valuesIn(context, keys));
  }

  /** A query as an entry holds it. `masks` is there if anything was masked. */
  stored<Fields extends Query>(query: Fields): { query: Fields; masks?: MaskKind[] } {
    const tags = new MaskTags();
    const [plain, masks] = tags.split(maskedQuery(query, new Masker(this.redact, this.#found, { tags })));
    const text = JSON.stringify(plain);
    return text.includes(MASK) || text !== JSON.stringify(query) ? { query: plain, masks } : { query: plain };
  }

  /**
   * The forms in which an entry may hold a query: by its rules alone, then also without the secrets that it repeats.
   * This run's key may be a placeholder that also occurs as ordinary text, so the first is needed too.
   */
  forms(query: Query): [byRules: Query, whole: Query] {
    const byRules = maskedQuery(query, new Masker(this.redact, this.#found, { echoes: false }));
    return [byRules, maskedQuery(query, this.#masker)];
  }

  earlierForm(query: Query): Query {
    const fields = Object.entries(query).map(([key, value]) => [
      key,
      key === 'tool' ? value : withEarlierMasks(value, this.redact),
    ]);
    return Object.fromEntries(fields);
  }

  response(response: WireResponse): WireResponse {
    return maskedResponse(response, this.#masker);
  }

  result(value: unknown): unknown {
    return storedResult(value, this.#masker);
  }

  text(text: string): string {
    return this.#masker.text(text);
  }
}

/** Masks the values of a query's fields, but never its own keys. */
function maskedQuery<Fields extends Query>(query: Fields, masker: Masker): Fields {
  if ('tool' in query) return { ...query, input: maskedBody(query.input, masker, 'model') };
  return { ...query, path: masker.text(query.path), body: maskedBody(query.body, masker) };
}
