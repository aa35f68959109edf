// Runs one file of cases on changed frameworks, and writes what each case gave.
import fs from 'node:fs';
import { register, syncBuiltinESMExports } from 'node:module';
import '../support/offline.cjs';

const settings = JSON.parse(process.argv[2]);
register('./rename.mjs', import.meta.url, { data: settings });

if (settings.asRelease) {
  const { readFileSync } = fs;
  fs.readFileSync = (file, ...rest) =>
    String(file).endsWith(`${settings.name}/package.json`) && rest[0] === 'utf8'
      ? JSON.stringify({ version: settings.asRelease })
      : readFileSync(file, ...rest);
  syncBuiltinESMExports();
}
// A framework may leave a promise rejected when its run is stopped.
process.on('unhandledRejection', () => {});

const ours = await import(settings.ours);
const { cases } = await import(settings.cases);
const results = {};
for (const [name, attempt] of Object.entries(cases)) {
  const forbidden = [];
  const run = (team, options, prompt = 'Go') =>
    ours.run(team, prompt, { timeout: 10_000, throwOnError: false, ...options });
  const forbid = (what) => () => {
    forbidden.push(what);
    return 'real';
  };
  try {
    const result = await attempt({ ...ours, run, forbid });
    const { outline, handoffs, delegations, tokens, context, steps } = result;
    const seen = outline && { outline: result.outline(), handoffs, tokens, context, steps: steps.length };
    const gaps = seen ? result.gaps.map(({ reason }) => reason) : [];
    results[name] = { forbidden, gaps, value: seen ? { ...seen, delegations: delegations.length } : result };
  } catch (error) {
    results[name] = { forbidden, error: `${error.name}: ${error.message}` };
  }
}
fs.writeFileSync(settings.output, JSON.stringify(results));
process.exit();
