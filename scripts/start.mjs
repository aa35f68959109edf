// Shows the example that is meant to fail, and then runs the others with the coverage reporter.
import { execSync, spawnSync } from 'node:child_process';

function vitest(args, stdio) {
  const command = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'examples/vitest.config.ts', ...args];
  return spawnSync(process.execPath, command, { stdio, encoding: 'utf8' });
}

// The reporter runs from the build, which holds its page.
execSync('npm run build', { stdio: 'pipe' });

console.log('First a DELIBERATE FAILURE, to show what a failed assertion says:\n');
const failure = JSON.parse(vitest(['--reporter=json', 'examples/failure/'], ['ignore', 'pipe', 'inherit']).stdout);
const [message = ''] = failure.testResults[0].assertionResults[0]?.failureMessages ?? [];
const [shown] = message.replace(/^Error: /, '').split(/\n +at /);
const failedAsMeant = shown.startsWith('expect(run)');
console.log(shown.replace(/^/gm, '  │ '));
console.log(failedAsMeant ? '\nThat failure was deliberate. Now the examples:' : '\nIt did not fail as it should.');

const examples = vitest(['--reporter=verbose', '--reporter=./dist/reporter.mjs', 'examples/test/'], 'inherit');
process.exitCode = examples.status === 0 && failedAsMeant ? 0 : 1;
