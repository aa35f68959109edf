import { z } from 'zod';
import { nearKey } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { brief } from '../trace/print.ts';
import { isObject, isPlainObject } from '../trace/values.ts';
import { IGNORED_KEYS } from './schema.ts';
import { asData, type Source } from './source.ts';

/** A value in a scenario file, which knows where it stands. */
export class Part {
  readonly source: Source;
  readonly path: Path;
  readonly value: unknown;

  constructor(source: Source, path: Path, value: unknown) {
    this.source = source;
    this.path = path;
    this.value = value;
  }

  /** `file:line`. */
  get place(): string {
    return this.source.placeOf(this.path);
  }

  /** The items of a list. Any other value stands for a list of itself. */
  get items(): Part[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.at(index)) : [this];
  }

  at(key: PropertyKey): Part {
    return new Part(this.source, [...this.path, key], isObject(this.value) ? Reflect.get(this.value, key) : undefined);
  }

  /** The part under a key. A key with no value counts as absent. */
  find(key: string): Part | undefined {
    const part = this.at(key);
    return part.value == null ? undefined : part;
  }

  error(message: string): UsageError {
    return new UsageError(`${this.place}: ${message}`);
  }

  /** Gives this part's line to the error of a check that knows no file. */
  check<Result>(action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      throw this.error(messageOf(error));
    }
  }

  /** Checks the value. Unknown keys pass only where they are no typo. */
  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const fields = isPlainObject(this.value)
      ? Object.entries(this.value).filter(([, item]) => item !== null)
      : undefined;
    const known = schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
    for (const [key] of fields ?? []) {
      const near = known.includes(key) ? undefined : nearKey(key.replace(/[_-]/g, ''), known);
      if (near) throw this.at(key).error(`Unknown key \`${key}\`. Did you mean \`${near}\`?`);
    }
    const { data, error } = schema.safeParse(fields ? Object.fromEntries(fields) : this.value, { reportInput: true });
    const [issue] = error?.issues ?? [];
    if (!issue) return data as z.output<Schema>;
    const wrong = issue.path.reduce<Part>((part, key) => part.at(key), this);
    if (issue.code === 'unrecognized_keys') {
      const [key = ''] = issue.keys;
      const offered = known.filter((other) => !IGNORED_KEYS.includes(other));
      throw wrong.at(key).error(`Unknown key \`${key}\`. The keys here are ${offered.join(', ')}.`);
    }
    const name = wrong.path.findLast((key) => typeof key === 'string');
    const subject = name === undefined ? 'The file' : `\`${name}\``;
    if (issue.input === undefined && issue.path.length > 0) throw wrong.error(`${subject} is missing.`);
    const why = issue.message.replace(/^Invalid (input|option): |, received .*/g, '');
    throw wrong.error(`${subject} is ${brief(asData(issue.input))}: ${why}.`);
  }
}
