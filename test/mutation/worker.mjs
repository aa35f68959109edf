// Runs in Vitest's worker, and answers the requests of plugin.mjs with Vitest's own test runner.
import { on } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { performance } from 'node:perf_hooks';
import { startTests } from '@vitest/runner';
import { getTestName, getTests } from '@vitest/runner/utils';
import { TestRunner, vi } from 'vitest';
import { current } from './areas.mjs';
import { Planner } from './planner.mjs';

// Instrumented code reads the active mutant from here, and counts its hits here.
globalThis.__stryker__ ??= {};
const stryker = globalThis.__stryker__;
stryker.mutantCoverage ??= { static: {}, perTest: {} };
const suite = current();
/** In Stryker's sandbox, for the workers that follow this one. */
const SURVEY = 'survey.json';

const idOf = (test) => `${relative(process.cwd(), test.file.filepath)}#${getTestName(test)}`;
const failureOf = (task) =>
  task && (task.result?.errors?.[0] ? String(task.result.errors[0].message) : failureOf(task.suite));

/** The tests of a file that pass within `slowestMs`. In a suite without that limit, every test must pass. */
function usable(path, { tests, failure }, slowestMs, leftOut) {
  if (failure && !slowestMs) throw new Error(`${path} fails without a mutant: ${failure}`);
  if (failure && tests.length === 0) leftOut.push(`${path}: ${failure}`);
  return tests.filter((test) => {
    const why = failureOf(test) ?? (test.result.duration > slowestMs ? 'slow' : undefined);
    if (why) leftOut.push(`${idOf(test)}: ${why.split('\n')[0]}`);
    return !why;
  });
}

export default class MutationRunner extends TestRunner {
  #isServing = false;
  #isSetUp = false;
  #hasStaticMutant = false;
  /** The ids of the tests to run, or `undefined` for all. */
  #wanted;
  #hasFailed = false;
  #isSurveying = false;
  #planner;

  /** Vitest calls this before its only file, and never gets control back. */
  async onBeforeCollect() {
    if (this.#isServing) return;
    this.#isServing = true;
    // Vitest puts these on the instance, to report each test to the main thread.
    for (const hook of ['onTaskUpdate', 'onCollectStart', 'onCollected', 'onAfterRunTask']) delete this[hook];
    // A mutant may leave a promise rejected. Only a failed test counts as a kill.
    process.removeAllListeners('unhandledRejection').on('unhandledRejection', () => {});
    await this.#load();
    const handlers = { 'warm-up': this.#warmUp, survey: this.#survey, mutant: this.#tryMutant };
    const channel = new BroadcastChannel('mutation');
    const requests = on(channel, 'message');
    channel.postMessage({});
    for await (const [{ data }] of requests) {
      const reply = handlers[data.kind].call(this, data);
      channel.postMessage(await reply.catch((error) => ({ error: error.stack })));
    }
  }

  /** A test file is evaluated anew each time, since its top level makes runs. */
  async importFile(path, source) {
    if (source === 'setup' && this.#isSetUp) return;
    const module = this.workerState.evaluatedModules.getModuleById(path);
    if (module) Object.assign(module, { promise: undefined, exports: undefined, evaluated: false });
    await this.moduleRunner.import(path);
  }

  onCollected(files) {
    this.#isSetUp = true;
    for (const test of getTests(files)) if (this.#wanted && !this.#wanted.has(idOf(test))) test.mode = 'skip';
  }

  onBeforeRunTask(test) {
    if (this.#hasFailed && !this.#isSurveying) test.mode = 'skip';
    stryker.currentTestId = idOf(test);
    return super.onBeforeRunTask(test);
  }

  onAfterRunTask(test) {
    this.#hasFailed ||= test.result?.state === 'fail';
    super.onAfterRunTask(test);
  }

  /** Evaluates our own modules again. Those in node_modules stay loaded. */
  async #load(staticMutant) {
    Object.assign(stryker, { activeMutant: staticMutant, currentTestId: undefined });
    this.#hasStaticMutant = staticMutant !== undefined;
    this.#isSetUp = false;
    vi.resetModules();
    // Now, since a module that loads during a test would count its top level as that test's.
    for (const source of suite.sources) await this.moduleRunner.import(resolve(source));
  }

  async #runFile(path, ids) {
    this.#wanted = ids && new Set(ids);
    this.#hasFailed = false;
    stryker.currentTestId = path;
    const [file] = await startTests([path], this);
    // A test that failed may not have cleaned up.
    vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
    const tests = getTests(file).filter((test) => test.mode === 'run');
    const failed = tests.find(failureOf);
    // A file that throws while it loads has no tests.
    const failure = failureOf(failed ?? file);
    return { tests, failure, killer: failed && idOf(failed) };
  }

  /** Imports the frameworks now, so that the time does not count against the first mutant. */
  async #warmUp({ files }) {
    for (const path of files) await this.#runFile(path, []);
    return {};
  }

  /** Runs every test, and finds the mutants that each one reaches. */
  async #survey({ files }) {
    const { perTest } = stryker.mutantCoverage;
    const survey = { tests: [], loadMs: {}, coverage: { static: stryker.mutantCoverage.static, perTest: {} } };
    const leftOut = [];
    this.#isSurveying = true;
    const chosen = suite.slowestTestMs ? await this.#screen(files, leftOut) : files.map((path) => [path]);
    for (const [path, ids] of chosen) {
      for (const id of Object.keys(perTest)) delete perTest[id];
      const start = performance.now();
      const outcome = await this.#runFile(path, ids);
      const testsMs = outcome.tests.reduce((sum, test) => sum + (test.result?.duration ?? 0), 0);
      survey.loadMs[path] = Math.max(0, performance.now() - start - testsMs);
      for (const test of usable(path, outcome, suite.slowestTestMs, leftOut)) {
        const id = idOf(test);
        if (id in survey.coverage.perTest) continue;
        // What a file's top level reaches, all its tests depend on.
        const hits = { ...perTest[id] };
        for (const [mutant, count] of Object.entries(perTest[path] ?? {})) hits[mutant] = (hits[mutant] ?? 0) + count;
        survey.coverage.perTest[id] = hits;
        survey.tests.push({ id, name: getTestName(test), fileName: path, timeSpentMs: test.result.duration });
      }
    }
    this.#isSurveying = false;
    writeFileSync(SURVEY, JSON.stringify(survey));
    return { ...survey, leftOut };
  }

  /**
   * A first pass, after which every framework has our hooks. The survey then runs on new modules under those old hooks,
   * as mutants do, and so finds the tests that cannot.
   */
  async #screen(files, leftOut) {
    const chosen = [];
    for (const path of files) {
      const tests = usable(path, await this.#runFile(path), 3 * suite.slowestTestMs, leftOut);
      if (tests.length > 0) chosen.push([path, tests.map(idOf)]);
    }
    await this.#load();
    return chosen;
  }

  async #tryMutant({ id, source, isStatic, testFilter, hitLimit }) {
    Object.assign(stryker, { hitCount: 0, hitLimit });
    try {
      if (isStatic || this.#hasStaticMutant) await this.#load(isStatic ? id : undefined);
    } catch (error) {
      return { status: 'error', errorMessage: String(error) };
    }
    stryker.activeMutant = id;
    this.#planner ??= new Planner(JSON.parse(readFileSync(SURVEY, 'utf8')), suite.budgetMs);
    let nrOfTests = 0;
    for (const [path, ids] of this.#planner.plan(id, source, testFilter)) {
      const { tests, failure, killer } = await this.#runFile(path, ids);
      nrOfTests += tests.length;
      if (failure === undefined) continue;
      const isEndless = stryker.hitCount > hitLimit;
      await this.#checkPassesUnmutated(path, killer ? [killer] : []);
      if (isEndless) return { status: 'timeout', reason: 'Hit limit reached' };
      if (killer) this.#planner.noteKiller(source, killer);
      return { status: 'killed', killedBy: killer ? [killer] : [], failureMessage: failure.slice(0, 300), nrOfTests };
    }
    return { status: 'survived', nrOfTests };
  }

  /** The worker is shared, so a failure could be the work of an earlier mutant. */
  async #checkPassesUnmutated(path, ids) {
    Object.assign(stryker, { activeMutant: undefined, hitLimit: undefined });
    if (this.#hasStaticMutant) await this.#load();
    const { failure } = await this.#runFile(path, ids);
    if (failure !== undefined) throw new Error(`${ids[0] ?? path} fails without the mutant too: ${failure}`);
  }
}
