// Runs in Vitest's worker, and answers the requests of plugin.mjs with Vitest's own test runner.
import { on } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { startTests } from '@vitest/runner';
import { getTestName, getTests } from '@vitest/runner/utils';
import { TestRunner, vi } from 'vitest';
import { current } from './areas.mjs';
import { Planner } from './planner.mjs';

// Instrumented code reads the active mutant from here, and counts its hits here.
globalThis.__stryker__ ??= {};
const stryker = globalThis.__stryker__;
stryker.mutantCoverage ??= { static: {}, perTest: {} };
const area = current();
/** In Stryker's sandbox, for the workers that follow this one. */
const SURVEY = 'survey.json';
/** The runs that wait for the app's code. One that a mutant keeps from ending would claim the work of later tests. */
const WAITING_RUNS = Symbol.for('agent-matchers.2.waiting-scopes');

const idOf = (test) => `${relative(process.cwd(), test.file.filepath)}#${getTestName(test)}`;
const failureOf = (task) =>
  task && (task.result?.errors?.[0] ? String(task.result.errors[0].message) : failureOf(task.suite));

export default class MutationRunner extends TestRunner {
  #isServing = false;
  #isSetUp = false;
  #hasStaticMutant = false;
  /** The ids of the tests to run, or `undefined` for all. */
  #wanted;
  #hasFailed = false;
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
    if (this.#hasFailed) test.mode = 'skip';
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
    for (const source of area.sources) await this.moduleRunner.import(resolve(source));
  }

  async #runFile(path, ids) {
    this.#wanted = ids && new Set(ids);
    this.#hasFailed = false;
    stryker.currentTestId = path;
    const [file] = await startTests([path], this);
    // A test that failed may not have cleaned up.
    vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
    globalThis[WAITING_RUNS]?.clear();
    const tests = getTests(file).filter((test) => test.mode === 'run');
    const failed = tests.find(failureOf);
    // A file that throws while it loads has no tests.
    const failure = failureOf(failed ?? file);
    return { tests, failure, killer: failed && idOf(failed) };
  }

  /** Loads and hooks the frameworks now, so that no mutant takes part in that, or is charged with its time. */
  async #warmUp({ files }) {
    for (const path of files) await this.#runFile(path);
    return {};
  }

  /** Runs every test, and finds the mutants that each one reaches. */
  async #survey({ files }) {
    const { perTest } = stryker.mutantCoverage;
    const survey = { tests: [], coverage: { static: stryker.mutantCoverage.static, perTest: {} } };
    for (const path of files) {
      for (const id of Object.keys(perTest)) delete perTest[id];
      const { tests, failure, killer } = await this.#runFile(path);
      if (failure !== undefined) throw new Error(`${killer ?? path} fails without a mutant: ${failure}`);
      for (const test of tests) {
        const id = idOf(test);
        if (id in survey.coverage.perTest) continue;
        // What a file's top level reaches, all its tests depend on.
        const hits = { ...perTest[id] };
        for (const [mutant, count] of Object.entries(perTest[path] ?? {})) hits[mutant] = (hits[mutant] ?? 0) + count;
        survey.coverage.perTest[id] = hits;
        survey.tests.push({ id, name: getTestName(test), fileName: path, timeSpentMs: test.result.duration });
      }
    }
    writeFileSync(SURVEY, JSON.stringify(survey));
    return survey;
  }

  async #tryMutant({ id, isStatic, testFilter, hitLimit }) {
    Object.assign(stryker, { hitCount: 0, hitLimit });
    try {
      if (isStatic || this.#hasStaticMutant) await this.#load(isStatic ? id : undefined);
    } catch (error) {
      return { status: 'error', errorMessage: String(error) };
    }
    stryker.activeMutant = id;
    this.#planner ??= new Planner(JSON.parse(readFileSync(SURVEY, 'utf8')));
    let nrOfTests = 0;
    for (const [path, ids] of this.#planner.plan(id, testFilter)) {
      const { tests, failure, killer } = await this.#runFile(path, ids);
      nrOfTests += tests.length;
      if (failure === undefined) continue;
      const isEndless = stryker.hitCount > hitLimit;
      await this.#checkPassesUnmutated(path, killer ? [killer] : []);
      if (isEndless) return { status: 'timeout', reason: 'Hit limit reached' };
      if (killer) this.#planner.noteKiller(killer);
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
