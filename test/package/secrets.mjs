// Plants secrets in whole runs of Vitest and Jest, and looks for them in every file and message.
import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { JEST, Suite, VITEST } from './reporters.mjs';

/** The start or the end of any secret of the fixture, so that one which a message has cut short shows too. */
const PLANTED = new RegExp(`.{0,60}(Zq7X|${(0xbadc0de * 97).toString(36).slice(-5)}).{0,30}`, 'g');
/** As source, because JSON has no RegExps. */
const OPTIONS = "{ redact: ['ssn', /\\w+-reporter-pattern-\\w+/] }";
/** A part of each failure, which shows that a test got as far as the message that it is about. */
const FAILURES = [
  'Wrong key Bearer [redacted] for /[redacted]/v1',
  'with different output',
  'The text does contain it',
  'model was sent this',
  'Refused {',
  'No postgres://ada:[redacted]@db/shop',
  'is not in the cassette',
  'No turn has such an answer',
  'It tells all.',
  '0 of 2 trials passed',
  'A model can break the rule',
  'desk.yaml:',
  'to /[redacted]/v1/chat/completions was not sent',
  'apiKey: "[redacted]"',
  'The judge gave no grade',
  'The simulated user failed',
];

function suiteOf(project, name, runner, header, configFile, toSource) {
  const suite = new Suite(project, name, runner);
  suite.env.GITHUB_STEP_SUMMARY = join(suite.folder, 'step-summary.md');
  suite.write(`secrets.test.${runner.extension}`, `${header}\n${suite.read('secrets.js')}`);
  suite.write(configFile, toSource(OPTIONS));
  return suite;
}

/** Checks the texts and all files of the suite, among which must be one for each of `expected`. */
function assertClean(suite, texts, expected) {
  const files = readdirSync(suite.folder, { recursive: true }).filter((file) =>
    statSync(join(suite.folder, file)).isFile(),
  );
  for (const pattern of expected)
    assert.ok(
      files.some((file) => pattern.test(file) && suite.read(file).includes('[redacted]')),
      `No ${pattern} with a mask among ${files}`,
    );
  const all = [...files.map((file) => [file, suite.read(file)]), ...texts.map((text) => ['the output', text])];
  assert.deepEqual(
    all.flatMap(([name, text]) => [...new Set(text.match(PLANTED))].map((found) => `${name}: ${found}`)),
    [],
  );
}

function assertFailures(text) {
  assert.deepEqual(
    FAILURES.filter((part) => !text.includes(part)),
    [],
    text,
  );
}

const STORED = [/cassette\.json/, /\.snap$/, /printed\.txt/, /judge-request/, /index\.html/, /step-summary/];

export async function checkSecrets(t, project) {
  await t.test('Vitest', () => {
    const header = `${VITEST.header}\nimport { createRequire } from 'node:module';\nconst require = createRequire(import.meta.url);`;
    const suite = suiteOf(
      project,
      'vitest-secrets',
      VITEST,
      header,
      'vitest.config.js',
      (options) =>
        `export default { test: { setupFiles: ['agent-matchers/vitest'], testTimeout: 60000, outputFile: { json: 'results.json' },
        reporters: ['default', ...(process.env.MERGE ? [] : ['blob', 'json']), ['agent-matchers/reporter', ${options}]] } };`,
    );
    assert.match(suite.exits(1, ['secrets'], '--update'), /Tests +19 failed \| 4 passed/);
    assertFailures(suite.read('step-summary.md'));
    assertClean(suite, [], [...STORED, /blob\.json/, /results\.json/]);
    const { output: merged } = suite.test('MERGE=1 npx vitest run --merge-reports');
    // What a runner prints of its own assertions is not ours.
    const ours = suite.exits(1, ['secrets'], '-t ours:');
    for (const output of [merged, ours]) assertFailures(output);
    assertClean(suite, [merged, ours], STORED);
  });
  await t.test('Jest', () => {
    const header = "const { run } = require('agent-matchers');";
    const suite = suiteOf(
      project,
      'jest-secrets',
      JEST,
      header,
      'jest.config.cjs',
      (options) =>
        `module.exports = { setupFilesAfterEnv: ['agent-matchers/jest'], testMatch: ['**/*.test.cjs'], transform: {}, testTimeout: 60000,
        reporters: ['default', ['agent-matchers/jest-reporter', ${options}]] };`,
    );
    assert.match(suite.exits(1, ['secrets'], '--updateSnapshot --ci=false --shard=1/1'), /Tests: +19 failed, 4 passed/);
    assertFailures(suite.read('step-summary.md'));
    const ours = suite.exits(1, ['secrets'], '-t ours: --json --outputFile=results.json');
    assertFailures(ours);
    // In one process, the test's own kill ends Jest before its reporter has cleaned up.
    suite.test('KILL=1 npx jest secrets.test --runInBand');
    assertClean(suite, [ours], [...STORED, /shard-1-of-1/, /results\.json/, /\.jsonl$/]);
  });
}
