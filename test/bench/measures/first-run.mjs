import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { median, ms, row } from '../sampling.mjs';

const SCRIPT = fileURLToPath(new URL('../first-run.mjs', import.meta.url));
const TEAMS = { function: 'a function', plain: 'a plain system' };

/** The checkout has every framework installed, and the app uses only the AI SDK. */
export function measure() {
  return Object.entries(TEAMS).map(([team, label]) => {
    const sample = () => JSON.parse(execFileSync(process.execPath, [...process.execArgv, SCRIPT, team]));
    const samples = Array.from({ length: 22 }, sample).slice(1);
    const [ours, app] = ['ours', 'app'].map((side) => median(samples.map((took) => took[side])));
    return row(`Loading, and a first run of ${label}`, ms(ours), `the app's imports: ${ms(app)}`, ours / app, {
      most: 1,
    });
  });
}
