/** The chance that `k` trials, drawn without replacement from `count`, all come from a group of `size`. */
export function allFrom(size: number, count: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, size - drawn) / (count - drawn);
  return chance;
}

/** The one-sided Clopper-Pearson bound: the rate at which `passed` or more passes have the chance 1 − `confidence`. */
export function lowerBound(passed: number, count: number, confidence: number): number {
  if (passed === 0) return 0;
  let [low, high] = [0, 1];
  for (let round = 0; round < 60; round++) {
    const middle = (low + high) / 2;
    if (chanceOfAtLeast(passed, count, middle) < 1 - confidence) low = middle;
    else high = middle;
  }
  return low;
}

/** In logarithms, since the terms underflow for a few hundred trials. */
function chanceOfAtLeast(passed: number, count: number, rate: number): number {
  let logTerm = count * Math.log(rate);
  let sum = 0;
  for (let passes = count; passes >= passed; passes--) {
    sum += Math.exp(logTerm);
    logTerm += Math.log((passes * (1 - rate)) / ((count - passes + 1) * rate));
  }
  return sum;
}

/** The fewest trials that can show `rate` at `confidence`, if all of them pass. */
export function trialsNeeded(rate: number, confidence: number): number {
  return rate === 1 ? Infinity : Math.ceil(Math.log(1 - confidence) / Math.log(rate) - 1e-9);
}
