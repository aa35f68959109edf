// Tries the coverage reporters inside the real runners.
import assert from 'node:assert/strict';
import { existsSync, linkSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Project } from './project.mjs';

const PASSING = ['clerk', 'concurrent', 'hooks', 'retry'];
const OUTSIDE = '(outside any test)';

const SUMMARY = `Agent coverage
  clerk: 1 run; parts of it show only when they run
    agents       1/1  100%
    tools        1/2   50%   never: clerk.refund
  desk: 13 runs; parts of it show only when they run
    agents       2/2  100%
    handoffs     1/1  100%
    tools      13/13  100%
`;
const MISS = 'ERROR: The tests cover 50% of the tools of clerk, and the threshold is 51%.';

/** Each test's file, name, number of runs and tools. */
const LANDINGS = [
  ['clerk', 'looks up', 1, 'lookup'],
  ['concurrent', 'together > a', 2, 'a1 a2'],
  ['concurrent', 'together > b', 2, 'b1 b2'],
  ['concurrent', 'together > c', 2, 'c1 c2'],
  ['hooks', OUTSIDE, 2, 'after_all before_all'],
  ['hooks', 'hooks > around', 3, 'after_each before_each body'],
  ['retry', 'retried', 2, 'attempt1 attempt2'],
];

// The fixtures have no imports of their own, so that one text serves both runners.
export const VITEST = {
  extension: 'mjs',
  header: `import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { run } from 'agent-matchers';
import { desk } from './desk.cjs';
const load = (name) => import(name);`,
  command: 'npx vitest run',
  configure(project, options, more) {
    const reporters = ['default', ...(options ? [['agent-matchers/reporter', options]] : [])];
    const test = { setupFiles: ['agent-matchers/vitest'], retry: 1, maxWorkers: 2, reporters, ...more };
    project.write('vitest.config.js', `export default ${JSON.stringify({ test })};`);
  },
};
const JEST_PROJECT = { setupFilesAfterEnv: ['agent-matchers/jest'], testMatch: ['**/*.test.cjs'], transform: {} };
export const JEST = {
  extension: 'cjs',
  header: `const { run } = require('agent-matchers');
const { desk } = require('./desk.cjs');
const load = require;
jest.retryTimes(1);`,
  // With no cache of timings, Jest does not decide to do without workers.
  command: 'npx jest --ci --no-cache',
  configure(project, options, more) {
    const reporters = ['default', ...(options ? [['agent-matchers/jest-reporter', options]] : [])];
    project.write('jest.config.json', { ...JEST_PROJECT, maxWorkers: 2, reporters, ...more });
  },
};

/** The fixtures, in a folder of their own inside an installed project. */
export class Suite extends Project {
  constructor(parent, name, runner) {
    const folder = join(parent.folder, name);
    super(folder, { ...parent.env, TMPDIR: join(folder, 'tmp') });
    this.runner = runner;
    mkdirSync(this.env.TMPDIR, { recursive: true });
    this.copy('test/package/reporters');
    for (const fixture of [
      ...PASSING,
      'failing',
      'broken-hook',
      'large',
      'no-agent',
      'no-run',
      'sharing',
      'sharing-too',
      'namesakes',
      'variants',
    ])
      this.write(
        `${fixture}.test.${runner.extension}`,
        `${runner.header}\n${this.read(`${fixture.replace('-too', '')}.js`)}`,
      );
  }

  /** Sets the reporter's options, or with none leaves it out, and removes the last report. */
  configure(options, more) {
    rmSync(join(this.folder, 'agent-report'), { recursive: true, force: true });
    this.runner.configure(this, options, more);
    return this;
  }

  /** Runs some fixtures, checks the exit code, and returns what was printed. */
  exits(code, fixtures, flags = '') {
    const { status, output } = this.test(
      `${this.runner.command} ${fixtures.map((name) => `${name}.test`).join(' ')} ${flags}`,
    );
    assert.equal(status, code, output);
    return output;
  }

  has(file) {
    return existsSync(join(this.folder, file));
  }

  coverage(folder = 'agent-report') {
    return JSON.parse(this.read(`${folder}/coverage.json`));
  }

  /** The report in the form of `LANDINGS`. */
  landings(folder) {
    const { teams, tests } = this.coverage(folder);
    const tools = teams.flatMap((team) => team.tools.items);
    const toolsOf = (index) => tools.filter((tool) => tool.tests.includes(index)).map((tool) => tool.name);
    return tests
      .map(({ file, name, runs }, index) => [file.split('.')[0], name, runs, toolsOf(index).sort().join(' ')])
      .sort();
  }
}

function assertPrinted(output, text) {
  assert.ok(output.includes(text), `Expected:\n${text}\nin:\n${output}`);
}

function landingsOf(fixtures) {
  return LANDINGS.filter(([file]) => fixtures.includes(file));
}

/** What every runner must do. Returns the coverage of the passing fixtures. */
async function checkReport(t, suite) {
  let whole;
  await t.test('prints the coverage, puts each run under its test, and passes at a threshold', () => {
    const output = suite.configure({ thresholds: { agents: 100, handoffs: 100, tools: 50 } }).exits(0, PASSING);
    assertPrinted(output, `${SUMMARY}\nReport: ${join('agent-report', 'index.html')}`);
    whole = suite.coverage();
    assert.deepEqual(suite.landings(), LANDINGS);
    assert.deepEqual(
      whole.tests.filter(({ failed }) => failed),
      [],
    );
    assert.match(suite.read('agent-report/index.html'), /"name":"together > b"/);
  });
  await t.test('a missed threshold fails passing tests, and the report goes to outputDir', () => {
    const output = suite.configure({ thresholds: { tools: 51 }, outputDir: 'out/agents' }).exits(1, ['clerk']);
    assert.match(output, /Tests:? +1 passed/);
    assertPrinted(output, `${MISS}\nReport: ${join('out', 'agents', 'index.html')}`);
    assert.deepEqual(suite.landings('out/agents'), landingsOf(['clerk']));
    assert.deepEqual([suite.has('out/agents/index.html'), suite.has('agent-report')], [true, false]);
  });
  return whole;
}

async function checkOptionsAndFailures(t, suite, inOneProcess) {
  await t.test('a failed test comes first, also when the files share a process', () => {
    suite.configure({}).exits(1, ['concurrent', 'failing', 'hooks'], inOneProcess);
    const failed = ['failing', 'fails', 2, 'wrong'];
    assert.deepEqual(suite.landings(), [...landingsOf(['concurrent', 'hooks']), failed].sort());
    assert.deepEqual(
      suite.coverage().tests.map((test) => test.failed),
      [true, false, false, false, false, false],
    );
    assertPrinted(suite.read('agent-report/index.html'), '"failures":[{"message":"expect(run).toBeAnsweredBy(');
  });
  await t.test('a misspelt option is named', () => {
    const output = suite.configure({ threshold: { tools: 100 } }).exits(1, ['retry']);
    assert.match(output, /agent-matchers reporter.*threshold.*did you mean.*thresholds/i);
  });
}

/** Nothing stored is lost, and a green suite stays green. */
async function checkStorage(t, suite) {
  await t.test('60 results of 5 MB fit a small heap, and the failed test keeps its own whole', () => {
    suite.configure({}, suite.runner === VITEST ? { retry: 0 } : {});
    const { status, output } = suite.test(`${suite.runner.command} large.test`, '--max-old-space-size=500');
    assert.equal(status, 1, output);
    assert.match(output, /Tests:? +1 failed.* 60 passed/);
    assert.doesNotMatch(output, /WARNING/);
    assert.equal(suite.coverage().tests.length, 61);
    assert.ok(statSync(join(suite.folder, 'agent-report/index.html')).size < 50e6);
    const page = suite.read('agent-report/index.html');
    assert.equal(page.split('END OF failed').length, 2);
    assert.match(page, /Left out: the report keeps/);
  });
  await t.test('files are replaced, never written in place, so that a kill leaves the old or the new', () => {
    suite.configure({}).exits(0, ['clerk'], '--shard=1/1');
    const files = readdirSync(join(suite.folder, 'agent-report')).map((name) => `agent-report/${name}`);
    const old = files.map((file) => suite.read(file));
    for (const file of files) linkSync(join(suite.folder, file), join(suite.folder, `${file}.old`));
    suite.exits(0, ['retry'], '--shard=1/1');
    for (const [index, file] of files.entries()) {
      assert.equal(suite.read(`${file}.old`), old[index]);
      assert.notEqual(suite.read(file), old[index]);
    }
    assert.equal(readdirSync(join(suite.folder, 'agent-report')).length, files.length * 2);
  });
  await t.test('a report that cannot be written fails no test', () => {
    const output = suite.configure({ outputDir: 'desk.cjs/report', thresholds: { agents: 100 } }).exits(0, ['retry']);
    assert.match(output, /agents +2\/2.*WARNING: The page was not written/s);
  });
  await t.test('an empty coverage names its cause', () => {
    assertPrinted(suite.configure({}).exits(0, ['no-agent']), 'No agent took part in any run');
    assertPrinted(suite.exits(0, ['no-run']), 'No test made a run that counts');
    suite.configure({}, suite.runner === VITEST ? { setupFiles: [] } : { setupFilesAfterEnv: [] });
    assertPrinted(suite.exits(0, ['no-agent']), "Is agent-matchers among the runner's set-up files?");
  });
  await t.test('a kill while the page is written leaves the old page', () => {
    suite.configure({}).exits(0, ['hooks']);
    const page = suite.read('agent-report/index.html');
    const { status } = suite.test(`${suite.runner.command} retry.test`, '--require ./kill-in-write.cjs');
    assert.notEqual(status, 0);
    assert.equal(suite.read('killed.txt'), 'Half of the page was written.');
    assert.equal(suite.read('agent-report/index.html'), page);
    assert.deepEqual(suite.landings(), landingsOf(['retry']));
    suite.exits(0, ['retry']);
    assert.notEqual(suite.read('agent-report/index.html'), page);
  });
  await t.test('two projects keep their own recordings of one test, and an edit drops the old ones', () => {
    const unnamed = (project) => ({ ...JEST_PROJECT, moduleNameMapper: { tone: `<rootDir>/${project}.cjs` } });
    const named = (project) => ({ ...unnamed(project), displayName: project });
    const inVitest = (name) => ({
      test: { name, setupFiles: ['agent-matchers/vitest'], alias: { tone: join(suite.folder, `${name}.cjs`) } },
    });
    for (const configOf of suite.runner === VITEST ? [inVitest] : [named, unnamed]) {
      rmSync(join(suite.folder, 'variants.json'), { force: true });
      const exits = (mode, projects) => {
        suite.env.AGENT_RECORD = mode;
        suite.configure(undefined, { projects: projects.map(configOf) }).exits(0, ['variants']);
        delete suite.env.AGENT_RECORD;
        return JSON.parse(suite.read('variants.json'))
          .requests.map(({ request }) => request.body.messages[0].content)
          .sort();
      };
      for (const project of ['a', 'b']) suite.write(`${project}.cjs`, `exports.tone = '${project}';`);
      assert.deepEqual(exits('all', ['a', 'b']), ['a', 'b']);
      suite.write('a.cjs', "exports.tone = 'a, edited';");
      assert.deepEqual(exits('all', ['a']), ['a, edited', 'b']);
      exits('none', ['a', 'b']);
    }
  });
  await t.test('the tests of two files share a cassette, whichever of them record', () => {
    const exits = (mode, files, flags) => {
      suite.env.AGENT_RECORD = mode;
      suite.exits(0, files, flags);
      delete suite.env.AGENT_RECORD;
      return JSON.parse(suite.read('shared.json')).requests.length;
    };
    const both = ['sharing', 'sharing-too'];
    suite.configure(undefined, suite.runner === VITEST ? { retry: 0 } : {});
    const sizes = [exits('all', both), exits('all', ['sharing'], '-t second'), exits('missing', both, '-t first')];
    assert.deepEqual([...sizes, exits('none', both)], [16, 16, 16, 16]);
  });
}

/** `thorough` adds what does not depend on Vitest's version. */
export async function checkVitestReporter(t, project, { thorough = false } = {}) {
  const suite = new Suite(project, 'vitest-reporter', VITEST);
  const whole = await checkReport(t, suite);

  await t.test('shards merge to the same coverage, and only then meet the thresholds', () => {
    suite.configure({ thresholds: { tools: 51 } });
    for (const shard of ['1/2', '2/2'])
      suite.exits(0, PASSING, `--shard=${shard} --reporter=blob --reporter=agent-matchers/reporter`);
    assert.notDeepEqual(suite.coverage(), whole);
    assertPrinted(suite.exits(1, [], '--merge-reports'), `${SUMMARY}\n${MISS}`);
    assert.deepEqual(suite.coverage(), whole);
  });
  await t.test('keeps the run of a beforeAll that fails, though no test starts', () => {
    suite.configure({}).exits(1, ['broken-hook']);
    assert.deepEqual(suite.landings(), [['broken-hook', OUTSIDE, 1, 'set_up']]);
    assert.equal(suite.coverage().tests[0].failed, true);
  });
  await t.test("in watch mode, a rerun replaces its file's runs", () => {
    suite.configure({}).passes('node watch.mjs', /Counts: 8 8 4\n/);
  });
  await checkStorage(t, suite);
  if (!thorough) return;

  await checkOptionsAndFailures(t, suite, '--no-isolate --maxWorkers=1');
  await t.test('collects in projects and threads', () => {
    const projects = ['concurrent', 'hooks'].map((name) => ({
      test: { name, include: [`${name}.test.mjs`], setupFiles: ['agent-matchers/vitest'], pool: 'threads' },
    }));
    suite.configure({}, { projects }).exits(0, []);
    assert.deepEqual(suite.landings(), landingsOf(['concurrent', 'hooks']));
  });
  await t.test('without the reporter, nothing is collected', () => {
    const metaWith = (flags) => {
      suite.configure().exits(0, ['retry'], `--reporter=json --outputFile=results.json ${flags}`);
      return JSON.parse(suite.read('results.json')).testResults[0].assertionResults[0].meta;
    };
    assert.notDeepEqual(metaWith('--reporter=agent-matchers/reporter'), {});
    assert.deepEqual(metaWith(''), {});
    assert.equal(suite.has('agent-report'), false);
  });
}

export async function checkJestReporter(t, project) {
  const suite = new Suite(project, 'jest-reporter', JEST);
  const whole = await checkReport(t, suite);
  await checkOptionsAndFailures(t, suite, '--runInBand');
  await checkStorage(t, suite);
  await t.test('tests of one title have their own runs, or where Jest cannot tell, no test has them', () => {
    const landed = (flags) => {
      suite.configure({}).exits(1, ['namesakes'], flags);
      const { tests } = suite.coverage();
      return suite
        .landings()
        .map(([, name, , tools]) => `${name}: ${tools}`)
        .concat(tests[0].failed ? tests[0].runs : []);
    };
    const inTurn = ['in turn: fourth', 'in turn: third'];
    for (const flags of ['', '--randomize --seed=3'])
      assert.deepEqual(landed(flags), [...inTurn, 'together: passing', 'together: failing', 2]);
    suite.env.HIDES_IDENTITY = '1';
    assert.deepEqual(landed(), [...inTurn, 'together (any test of this title): failing passing']);
    delete suite.env.HIDES_IDENTITY;
  });
  await t.test('one file in two projects has its own runs in each', () => {
    suite.configure({}, { projects: ['a', 'b'].map((displayName) => ({ ...JEST_PROJECT, displayName })) });
    for (const flags of ['', '--runInBand']) {
      suite.exits(0, ['hooks'], flags);
      assert.deepEqual(
        suite
          .coverage()
          .tests.map(({ file, runs }) => `${file} ${runs}`)
          .sort(),
        ['(a) 2', '(a) 3', '(b) 2', '(b) 3'].map((end) => `hooks.test.cjs ${end}`),
      );
    }
  });
  await t.test('collects through agent-matchers/jest-globals, and a shard skips the thresholds', () => {
    suite.configure({ thresholds: { tools: 51 } }, { setupFilesAfterEnv: ['agent-matchers/jest-globals'] });
    suite.exits(0, ['clerk'], '--shard=1/1');
    assert.deepEqual(suite.landings(), landingsOf(['clerk']));
  });
  await t.test('obsolete snapshots fail the run, and the report says so', () => {
    const file = `__snapshots__/clerk.test.${JEST.extension}.snap`;
    suite.write(file, '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`old 1`] = `1`;\n');
    suite.configure({}).exits(1, ['clerk']);
    rmSync(join(suite.folder, file));
    assert.match(suite.read('agent-report/index.html'), /Obsolete snapshots/);
  });
  await t.test('shards merge to the same coverage, and only as a whole set', () => {
    const merge = () =>
      suite.test(
        `node -e "require('agent-matchers/jest-reporter').default.mergeShards('shards', { thresholds: { tools: 51 } })"`,
      );
    const runShard = (index) =>
      suite
        .configure({ outputDir: `shards/${index}`, thresholds: { tools: 51 } })
        .exits(0, PASSING, `--shard=${index}/2`);
    runShard(1);
    assertPrinted(merge().output, 'needs each shard of one run once, and shards holds 1/shard-1-of-2.json.');
    runShard(2);
    const { status, output } = merge();
    assertPrinted(output, `${SUMMARY}\n${MISS}`);
    assert.equal(status, 1);
    assert.deepEqual(suite.coverage(), whole);
  });
  await t.test('without the reporter nothing is written, and no run leaves temporary files', () => {
    suite.configure().exits(0, ['retry']);
    assert.equal(suite.has('agent-report'), false);
    assert.deepEqual(
      readdirSync(suite.env.TMPDIR).filter((name) => name.startsWith('agent-matchers')),
      [],
    );
  });
}
