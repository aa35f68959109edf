// Runs the examples, and then the one that is meant to fail.
import { spawnSync } from 'node:child_process';

function vitest(args, stdio) {
  const command = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'examples/vitest.config.ts', ...args];
  return spawnSync(process.execPath, command, { stdio, encoding: 'utf8' });
}

const examples = vitest(['--reporter=verbose', 'examples/test/'], 'inherit');

console.log('\nNow a DELIBERATE FAILURE, to show what a failed assertion says:\n');
const failure = JSON.parse(vitest(['--reporter=json', 'examples/failure/'], ['ignore', 'pipe', 'inherit']).stdout);
const [message = ''] = failure.testResults[0].assertionResults[0]?.failureMessages ?? [];
const [shown] = message.replace(/^Error: /, '').split(/\n +at /);
console.log(shown.replace(/^/gm, '  │ '));

const failedAsMeant = shown.startsWith('expect(run)');
console.log(failedAsMeant ? '\nThat failure was deliberate.' : '\nThe deliberate failure did not fail as it should.');
process.exitCode = examples.status === 0 && failedAsMeant ? 0 : 1;
