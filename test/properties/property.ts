import fc from 'fast-check';
import { expect } from 'vitest';

export const seed = Number(process.env.PROPERTY_SEED || 20_261_226);
export const scale = Number(process.env.PROPERTY_RUNS || 1);
if (!Number.isInteger(seed) || !(scale > 0))
  throw new Error('PROPERTY_SEED must be a whole number, and PROPERTY_RUNS a multiplier above 0.');

/** For `vi.setConfig` in each file. Only a hang should reach it, also on a loaded machine and while a failure shrinks. */
export const testTimeout = 120_000 * Math.max(scale, 1);

/**
 * Checks `predicate(value, reach)` on generated values. It calls `reach(shape)` for each shape that it met, and all of
 * `reaches` must occur, so that a property cannot hold for want of cases.
 */
export async function forAll(arbitrary, { cases, reaches, examples = [] }, predicate) {
  const reached = new Set();
  const reach = (shape, isMet = true) => void (isMet && reached.add(shape));
  await fc.assert(
    fc.asyncProperty(arbitrary, async (value) => void (await predicate(value, reach))),
    {
      seed,
      numRuns: Math.ceil(cases * scale) + examples.length,
      examples: examples.map((value) => [value]),
    },
  );
  if (scale < 1) return;
  expect(
    reaches.filter((shape) => !reached.has(shape)),
    'shapes that no case reached',
  ).toEqual([]);
}

/** True in one case of `times`. It shrinks to false. */
export const oneIn = (times) => fc.noBias(fc.nat(times - 1)).map((n) => n === times - 1);

/** An object with any of these fields. */
export const someOf = (fields, times = 3) =>
  fc
    .tuple(...Object.entries(fields).map(([key, value]) => fc.tuple(fc.constant(key), value, oneIn(times))))
    .map((entries) => Object.fromEntries(entries.filter(([, , isGiven]) => isGiven)));

/** How an assertion ends: `pass`, `fail`, or `misuse` for a UsageError. Any other error is a crash, and is thrown. */
export async function outcomeOf(assert) {
  try {
    await assert();
    return { verdict: 'pass' };
  } catch (error) {
    if (error.name === 'UsageError') return { verdict: 'misuse', message: error.message };
    if (error.name === 'Error' && error.message.startsWith('expect('))
      return { verdict: 'fail', message: error.message };
    throw error;
  }
}
