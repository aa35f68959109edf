import type { Constraints } from './constraints.ts';
import { generatorsFor } from './patterns.ts';
import type { Random } from './random.ts';
import type { Field, FieldNames, ValuePool } from './value-pool.ts';

/** The values of one part of a schema. `draw` and `plainest` give `undefined` where they find none. */
export interface Values {
  /** All of them, where they are few. */
  all?: unknown[] | undefined;
  /** `misses` counts the draws that were just turned down. The more there were, the further this one strays. */
  draw(pool: ValuePool, random: Random, misses?: number): unknown;
  plainest(pool: ValuePool): unknown;
}

const PROSE =
  /^(task|input|query|q|text|message|body|note|reason|description|prompt|question|content|request|summary|subject|comment|topic|answer|instruction|detail|context|brief)$/;
const FORMAT_EXAMPLES: Record<string, string> = {
  base64: 'YWJj',
  date: '2025-01-01',
  time: '12:00:00Z',
  'date-time': '2025-01-01T12:00:00Z',
  duration: 'P1D',
  email: 'ada@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  'json-pointer': '/a',
  jwt: 'eyJhbGciOiJub25lIn0.e30.',
  'relative-json-pointer': '0/a',
  uri: 'https://example.com/',
  url: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
};
const MOST_LISTED_NUMBERS = 16;

/** There may be values, but the search can make none. */
export const UNKNOWN: Values = { draw: () => undefined, plainest: () => undefined };

export function listedValues(all: unknown[]): Values {
  return { all, draw: (_pool, random) => random.pick(all), plainest: () => all[0] };
}

export function stringValues(schema: Constraints, names: FieldNames): Values {
  const [minLength, maxLength] = [schema.least('minLength'), schema.most('maxLength')];
  const accepts = (text: string): boolean => schema.allows(text);
  const { labels } = names;
  const field: Field = { ...names, accepts, isProse: PROSE.test(labels.at(-1) ?? '') };
  const word = (labels.includes('id') ? '1' : 'a').padEnd(minLength, 'a');
  const example = schema.formats.map((format) => FORMAT_EXAMPLES[format]).find(Boolean) ?? word;
  const generators = schema.valuesOf<string>('pattern').flatMap(generatorsFor);
  const invented = (random?: Random): string => (accepts(example) ? example : (generators[0]?.(random, 3) ?? example));
  /** Joins matches of some of the patterns in any order, and stretches or cuts that text to an allowed length. */
  const assembled = (random: Random): string => {
    const mostRepeats = random.pick([0, 3, Math.min(minLength, 40)]);
    const pieces = generators.filter(() => random.chance(0.8)).map((generate) => generate(random, mostRepeats));
    const varied = example.replace(/[a01]/g, (sign) => (random.chance(0.3) ? String(random.below(10)) : sign));
    if (pieces.length === 0 || random.chance(0.3))
      pieces.push(random.pick([example, varied, `${word}${random.below(9999)}`]));
    const text = pieces
      .reduce<string[]>((mixed, piece) => mixed.toSpliced(random.below(mixed.length + 1), 0, piece), [])
      .join('');
    const at = random.below(text.length + 1);
    const filler = (text[at] ?? 'a').repeat(Math.max(minLength - text.length, 0));
    return (text.slice(0, at) + filler + text.slice(at)).slice(0, maxLength);
  };
  return {
    draw(pool, random, misses) {
      if (misses && random.chance(0.7)) return assembled(random);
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

export function numberValues(schema: Constraints, isInteger: boolean, names: FieldNames): Values {
  const low = Math.max(schema.least('minimum', -Infinity), schema.least('exclusiveMinimum', -Infinity));
  const high = Math.min(schema.most('maximum'), schema.most('exclusiveMaximum'));
  // Every valid number is a multiple of the largest unit. The validator checks the other units.
  const unit = schema.least('multipleOf', Number(isInteger));
  const onGrid = (value: number): number => (unit ? times(Math.round(value / unit), unit) : value);
  const nearestToZero = Math.max(low, -high, 0);
  const margin = unit || Math.min(Math.max(1, nearestToZero / 1e12), (high - low) / 100);
  const [first, last] = [onGrid(low), onGrid(high)];
  const least = first < low || schema.valuesOf('exclusiveMinimum').includes(first) ? onGrid(first + margin) : first;
  const most = last > high || schema.valuesOf('exclusiveMaximum').includes(last) ? onGrid(last - margin) : last;
  const fitted = (value: number): number => Math.min(Math.max(onGrid(value), least), most) + 0;
  const field: Field = { ...names, isNumber: true };
  // zod gives an integer the bounds of all safe ones.
  const bounds = [least, most].filter((bound) => Math.abs(bound) < Number.MAX_SAFE_INTEGER);
  const between = bounds.length === 2 ? [(least + most) / 2] : [];
  const usual = [...bounds, ...bounds, ...between, ...(unit ? [] : [0.5]), 1, 0, -1, 1000];
  // Far from 0, floating point can no longer tell one multiple from the next.
  const count = unit && Math.max(-least, most) / unit < 1e14 ? Math.round((most - least) / unit) + 1 : Infinity;
  return {
    all:
      count <= MOST_LISTED_NUMBERS
        ? Array.from({ length: count }, (_, index) => onGrid(least + index * margin))
        : undefined,
    draw(pool, random, misses) {
      if (misses) return fitted(fitted(0) + margin * (random.below(4 * misses + 1) - 2 * misses));
      const known = random.chance(0.75) ? (pool.draw(field, random) as number | undefined) : undefined;
      if (known === undefined) return fitted(random.pick(usual));
      return fitted(
        random.pick([known, known, known, known, known + 1, known - 1, Math.ceil(known * 0.6), known * 10]),
      );
    },
    plainest: () => fitted(1),
  };
}

/** Multiplies in decimals, as schemas count. In floating point, 3 × 0.1 is not 0.3. */
function times(count: number, unit: number): number {
  if (!Number.isFinite(count)) return count;
  const [mantissa = '', exponent] = unit.toExponential().split('e');
  const digits = mantissa.replace('.', '');
  return Number(`${BigInt(count) * BigInt(digits)}e${Number(exponent) - digits.length + 1}`);
}

function neighbourOf(id: string, random: Random): string | undefined {
  const [, start, digits, end] = /^(.*?)(\d{1,9})(\D*)$/s.exec(id) ?? [];
  if (digits === undefined) return undefined;
  return start + String(Math.abs(Number(digits) + random.pick([1, 1, -1]))).padStart(digits.length, '0') + end;
}
