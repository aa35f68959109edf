import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';

/** A sample of quick calls is long enough to include its share of garbage collection. */
export const SAMPLE_MS = 40;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The milliseconds that one call of `work` takes, as the mean of `calls` in a row. */
export async function time(work, calls = 1) {
  const start = performance.now();
  for (let call = 0; call < calls; call++) await work();
  return (performance.now() - start) / calls;
}

/**
 * The values of each sampler, round by round. They take turns, so that a busy moment hits them alike. The order rotates
 * and reverses, since a sampler that always followed the same other would always meet its garbage and its cold caches.
 */
export async function samples(samplers, { warmUp, rounds }) {
  const names = Object.keys(samplers);
  const values = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const name of names) {
      const value = await samplers[name]();
      if (round >= warmUp) values[name].push(value);
    }
    names.push(names.shift());
    if (names.length > 2 && (round + 1) % names.length === 0) names.reverse();
  }
  return values;
}

export async function medians(samplers, options) {
  const values = await samples(samplers, options);
  return Object.fromEntries(Object.entries(values).map(([name, taken]) => [name, median(taken)]));
}

/** Compares within each round, which holds steadier than two medians on a machine whose speed drifts. */
export const medianRatio = (ours, others) => median(ours.map((value, round) => value / others[round]));

export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumSignificantDigits: 3 });
export const ms = (value) => `${figure(value)} ms`;

/** A row of the table, whose ratio has an upper bound or, with `faster`, a lower one. */
export function row(work, ours, other, ratio, { most, faster } = {}) {
  const result = faster ? `${figure(ratio)}× faster` : `${ratio.toFixed(2)}×`;
  if (!most && !faster) return [work, ours, other, result, ''];
  const isMet = faster ? ratio >= faster : ratio <= most;
  return [work, ours, other, result, `${faster ? `≥ ${faster}` : `≤ ${most}`}×: ${isMet ? 'met' : '**missed**'}`];
}

/** The row for work at ten times its size against once. `samplerAt` gets 1 or 10. */
export async function growthRow(work, smaller, samplerAt) {
  const { small, large } = await medians({ small: samplerAt(1), large: samplerAt(10) }, { warmUp: 2, rounds: 5 });
  return row(work, ms(large), `${smaller}: ${ms(small)}`, large / small, { most: 15 });
}

export async function heapMegabytes() {
  // Weak references let go only between turns of the event loop.
  for (let pass = 0; pass < 3; pass++) await sleep(20).then(() => globalThis.gc());
  return process.memoryUsage().heapUsed / 1e6;
}
