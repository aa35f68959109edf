import { isWorthFinding } from '../trace/credentials.ts';
import { eventsOf } from '../trace/events.ts';
import { KnownValues, SHORTEST_VALUE } from '../trace/known-values.ts';
import { MASK, type Redaction } from '../trace/masking.ts';
import { asText } from '../trace/print.ts';
import { valuesIn } from '../trace/redaction.ts';
import { type CassetteSecrets, findSecrets } from '../trace/secrets.ts';
import type { Trace } from '../trace/types.ts';
import { getOrAdd } from '../trace/values.ts';
import { type Fill, type MaskKind, mayBeKey, shapeOf } from './masks.ts';
import { substituteFor } from './substitutes.ts';

/** The rules of a run, and the secrets that it has come across, which must stay out of its entries. */
export class RunSecrets {
  readonly redact: Redaction;
  readonly known: KnownValues = new KnownValues();
  /** Also the placeholders, which are not in `known`, and so are not looked for in other text. */
  readonly credentials: Set<string> = new Set();
  /** The credentials of the run's data that look like no key. A replay may meet one in a prompt, before a call names it. */
  readonly #passwords = new Set<string>();
  readonly #substitutes: Map<string, string>;

  /** `earlier` is what the conversation's turns so far have found. */
  constructor(redact: Redaction, earlier: CassetteSecrets = { credentials: [], values: [] }) {
    this.redact = redact;
    this.#substitutes = new Map(earlier.substitutes);
    this.addCredentials(earlier.credentials);
    this.addValues(earlier.values);
  }

  get found(): CassetteSecrets {
    const values = [...this.known.values];
    return {
      credentials: values.filter((value) => this.credentials.has(value)),
      values,
      substitutes: this.#substitutes,
    };
  }

  /** What a replay gets for a credential that a model made up. One that `request` brings in, or a very short one, has none. */
  substituteFor(secret: string, request: object): string | undefined {
    const isMadeUp = secret.length >= SHORTEST_VALUE && !asText(request).includes(secret);
    if (isMadeUp) getOrAdd(this.#substitutes, secret, () => substituteFor(secret, this.#substitutes.size));
    return this.#substitutes.get(secret);
  }

  /** A replay's later requests hold a substitute where the recording's held the secret, so it is masked alike. */
  addReplayed(substitute: string): void {
    this.#substitutes.set(substitute, substitute);
    this.addCredentials([substitute]);
  }

  addCredentials(credentials: string[]): void {
    for (const credential of credentials) this.credentials.add(credential);
    this.addValues(credentials.filter(isWorthFinding));
  }

  /** What a mask stands for where a request repeats this value. */
  kindOf(value: string): MaskKind {
    return this.credentials.has(value) && !this.#passwords.has(value) ? 'credential' : shapeOf(value);
  }

  addValues(values: string[]): void {
    for (const value of values) if (!value.includes(MASK)) this.known.add(value);
  }

  /** What stood in the place of an entry's masks must stay out of the entries that are recorded after it. */
  learnFromFills(fills: Fill[]): void {
    for (const [value, kind] of fills)
      if (kind === 'credential') this.addCredentials([value]);
      else if (kind !== 'word') this.addValues([value]);
  }

  /** Learns the run's credentials, and the masked values of its context and calls, since a prompt may quote one without its key. */
  learnFromRun(trace: Trace, context: object): void {
    const { credentials, credentialsFound } = findSecrets(trace);
    for (const found of credentialsFound)
      if (!mayBeKey(found) && !credentials.includes(found)) this.#passwords.add(found);
    this.addCredentials([...credentials, ...credentialsFound]);
    const keys = this.redact.filter((rule) => typeof rule === 'string');
    const calls = eventsOf(trace).tools.map(({ call }) => [call.input, call.output]);
    if (this.redact.length > 0) this.addValues(valuesIn(calls, this.redact));
    if (keys.length > 0) this.addValues(valuesIn(context, keys));
  }
}
