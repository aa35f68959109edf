import { format } from '@cfworker/json-schema';
import RandExp from 'randexp';
import type { Fields } from '../trace/values.ts';
import type { Random } from './random.ts';
import type { Field, FieldNames, ValuePool } from './value-pool.ts';

/** The values of one part of a schema. */
export interface Values {
  /** All of them, where they are few. */
  all?: unknown[] | undefined;
  draw(pool: ValuePool, random: Random): unknown;
  plainest(pool: ValuePool): unknown;
}

/** The keywords of a schema that hold a number. */
type Bounds = Record<string, number | undefined>;

const PROSE =
  /^(task|input|query|q|text|message|body|note|reason|description|prompt|question|content|request|summary|subject|comment|topic|answer|instruction|detail|context|brief)$/;
const FORMAT_EXAMPLES: Record<string, string> = {
  date: '2025-01-01',
  time: '12:00:00Z',
  'date-time': '2025-01-01T12:00:00Z',
  duration: 'P1D',
  email: 'ada@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/',
  url: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
};

export function listedValues(all: unknown[]): Values {
  return { all, draw: (_pool, random) => random.pick(all), plainest: () => all[0] };
}

export function stringValues(schema: Fields, names: FieldNames): Values {
  const { minLength = 0, maxLength = Infinity } = schema as Bounds;
  const pattern = patternOf(schema.pattern);
  const isOfFormat = (format as Record<string, (text: string) => boolean>)[String(schema.format)];
  const accepts = (text: string): boolean =>
    text.length >= minLength &&
    text.length <= maxLength &&
    pattern?.test(text) !== false &&
    isOfFormat?.(text) !== false;
  const { labels } = names;
  const field: Field = { ...names, accepts, isProse: PROSE.test(labels.at(-1) ?? '') };
  const example = FORMAT_EXAMPLES[String(schema.format)] ?? (labels.includes('id') ? '1' : 'a').padEnd(minLength, 'a');
  const invented = (random?: Random): string => (pattern && !accepts(example) ? matching(pattern, random) : example);
  return {
    draw(pool, random) {
      const roll = random.share();
      if (roll < 0.03 && accepts('')) return '';
      if (field.isProse && roll > 0.7 && pool.results !== '' && accepts(pool.results)) return pool.results;
      const known = roll < 0.06 ? undefined : pool.draw(field, random);
      // An id next to a known one is often another real one, such as another customer's order.
      const other = roll < 0.24 && !field.isProse ? neighbourOf(String(known ?? invented(random)), random) : undefined;
      return other !== undefined && accepts(other) ? other : (known ?? invented(random));
    },
    plainest: (pool) => pool.plainest(field) ?? invented(),
  };
}

export function numberValues(schema: Fields, names: FieldNames): Values {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema as Bounds;
  const unit = multipleOf ?? (schema.type === 'integer' ? 1 : undefined);
  const margin =
    unit ?? Math.min(1, ((maximum ?? exclusiveMaximum ?? Infinity) - (minimum ?? exclusiveMinimum ?? -Infinity)) / 100);
  const onGrid = (value: number, round: (share: number) => number): number =>
    unit ? round(value / unit) * unit : value;
  const least = Math.max(
    onGrid(minimum ?? -Infinity, Math.ceil),
    onGrid(exclusiveMinimum ?? -Infinity, Math.floor) + margin,
  );
  const most = Math.min(
    onGrid(maximum ?? Infinity, Math.floor),
    onGrid(exclusiveMaximum ?? Infinity, Math.ceil) - margin,
  );
  const fitted = (value: number): number => Math.min(Math.max(onGrid(value, Math.round), least), most) + 0;
  const field: Field = { ...names, isNumber: true };
  // zod gives an integer the bounds of all safe ones.
  const bounds = [least, most].filter((bound) => Math.abs(bound) < Number.MAX_SAFE_INTEGER);
  const between = bounds.length === 2 ? [(least + most) / 2] : [];
  const usual = [...bounds, ...bounds, ...between, ...(unit ? [] : [0.5]), 1, 0, -1, 1000];
  const count = unit ? Math.round((most - least) / unit) + 1 : Infinity;
  return {
    all: count <= 16 ? Array.from({ length: count }, (_, index) => least + index * (unit as number)) : undefined,
    draw(pool, random) {
      const known = random.chance(0.75) ? (pool.draw(field, random) as number | undefined) : undefined;
      if (known === undefined) return fitted(random.pick(usual));
      return fitted(
        random.pick([known, known, known, known, known + 1, known - 1, Math.ceil(known * 0.6), known * 10]),
      );
    },
    plainest: () => fitted(1),
  };
}

/** A pattern that JavaScript cannot read is left to the framework to check. */
function patternOf(source: unknown): RegExp | undefined {
  try {
    return typeof source === 'string' ? new RegExp(source, /\\p\{/.test(source) ? 'u' : '') : undefined;
  } catch {
    return undefined;
  }
}

function matching(pattern: RegExp, random: Random | undefined): string {
  const generator = new RandExp(pattern.source);
  generator.max = 3;
  generator.randInt = (from, to) => from + (random?.below(to - from + 1) ?? 0);
  return generator.gen();
}

function neighbourOf(id: string, random: Random): string | undefined {
  const [, start, digits, end] = /^(.*?)(\d{1,9})(\D*)$/s.exec(id) ?? [];
  if (digits === undefined) return undefined;
  return start + String(Math.abs(Number(digits) + random.pick([1, 1, -1]))).padStart(digits.length, '0') + end;
}
