import type { ModelRequest } from '../session/replayer.ts';
import { eventsOf } from '../trace/events.ts';
import { KnownValues } from '../trace/known-values.ts';
import { MASK, type Redaction } from '../trace/masking.ts';
import { type CassetteSecrets, valuesIn } from '../trace/redaction.ts';
import type { Trace } from '../trace/types.ts';
import { credentialsIn, isWorthFinding } from './credentials.ts';
import type { Query } from './file.ts';
import { maskedBody } from './masked-body.ts';
import { Masker, type Secrets } from './masker.ts';
import { type Fill, type MaskKind, MaskTags } from './masks.ts';

/** Keeps credentials, and what the user lists, out of one run's entries. */
export class RunMasks implements Secrets {
  readonly redact: Redaction;
  readonly known: KnownValues = new KnownValues();
  readonly credentials: Set<string> = new Set();
  readonly masker: Masker = new Masker(this);

  /** `earlier` is what the conversation's turns so far have found. */
  constructor(redact: Redaction, earlier: CassetteSecrets) {
    this.redact = redact;
    this.addCredentials(earlier.credentials);
    this.addValues(earlier.values);
  }

  get secrets(): CassetteSecrets {
    const values = [...this.known.values];
    return { credentials: values.filter((value) => this.credentials.has(value)), values };
  }

  addCredentials(credentials: string[]): void {
    for (const credential of credentials) this.credentials.add(credential);
    this.addValues(credentials.filter(isWorthFinding));
  }

  addValues(values: string[]): void {
    for (const value of values) if (!value.includes(MASK)) this.known.add(value);
  }

  learnFromHeaders(request: Pick<ModelRequest, 'url' | 'headers'>): void {
    this.addCredentials(credentialsIn(request));
  }

  /** What stood in the place of an entry's masks must stay out of the entries that are recorded after it. */
  learnFromFills(fills: Fill[]): void {
    for (const [value, kind] of fills)
      if (kind === 'credential') this.addCredentials([value]);
      else if (kind !== 'word') this.addValues([value]);
  }

  /** Learns the masked values of the context and the calls, since a prompt may quote one without its key. */
  learnFromRun(trace: Trace, context: object): void {
    const keys = this.redact.filter((rule) => typeof rule === 'string');
    const calls = eventsOf(trace).tools.map(({ call }) => [call.input, call.output]);
    if (this.redact.length > 0) this.addValues(valuesIn(calls, this.redact));
    if (keys.length > 0) this.addValues(valuesIn(context, keys));
  }

  /** A query as an entry holds it. `masks` is there if anything was masked. */
  stored<Fields extends Query>(query: Fields): { query: Fields; masks?: MaskKind[] } {
    const tags = new MaskTags();
    const [plain, masks] = tags.split(maskedQuery(query, new Masker(this, { tags })));
    const text = JSON.stringify(plain);
    return text.includes(MASK) || text !== JSON.stringify(query) ? { query: plain, masks } : { query: plain };
  }

  /**
   * The forms in which an entry may hold a query: by its rules alone, then also without the secrets that it repeats.
   * This run's key may be a placeholder that also occurs as ordinary text, so the first is needed too.
   */
  forms(query: Query): [byRules: Query, whole: Query] {
    const byRules = maskedQuery(query, new Masker(this, { echoes: false }));
    return [byRules, maskedQuery(query, this.masker)];
  }
}

/** Masks the values of a query's fields, but never its own keys. */
function maskedQuery<Fields extends Query>(query: Fields, masker: Masker): Fields {
  if ('tool' in query) return { ...query, input: maskedBody(query.input, masker, 'model') };
  return { ...query, path: masker.text(query.path), body: maskedBody(query.body, masker) };
}
