import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { median, medianRatio, ms, row, samples } from '../sampling.mjs';

const SCRIPT = fileURLToPath(new URL('../first-run.mjs', import.meta.url));
const WORK = {
  function: ['Loading, and a first run of a function', { most: 1 }],
  bare: ["That function's first call without us"],
  plain: ['Loading, and a first run of a plain system', { most: 1 }],
};

/** The checkout has every framework installed, and the app uses only the AI SDK. */
export async function measure() {
  const sampler = (name) => () => JSON.parse(execFileSync(process.execPath, [...process.execArgv, SCRIPT, name]));
  const samplers = Object.fromEntries(Object.keys(WORK).map((name) => [name, sampler(name)]));
  const took = await samples(samplers, { warmUp: 1, rounds: 21 });
  return Object.entries(WORK).map(([name, [work, target]]) => {
    const [call, app] = ['call', 'app'].map((side) => took[name].map((sample) => sample[side]));
    return row(work, ms(median(call)), `the app's imports: ${ms(median(app))}`, medianRatio(call, app), target);
  });
}
