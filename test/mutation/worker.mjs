// Runs in Vitest's worker, and answers the requests of plugin.mjs with Vitest's own test runner.
import { on } from 'node:events';
import { relative } from 'node:path';
import { startTests } from '@vitest/runner';
import { getTestName, getTests } from '@vitest/runner/utils';
import { TestRunner, vi } from 'vitest';

// Instrumented code reads the active mutant from here, and counts its hits here.
globalThis.__stryker__ ??= {};
const stryker = globalThis.__stryker__;
stryker.mutantCoverage ??= { static: {}, perTest: {} };
const sources = import.meta.glob(['../../matchers/**/*.ts', '!**/entries/**', '../../src/trace/*.ts']);

const idOf = (test) => `${relative(process.cwd(), test.file.filepath)}#${getTestName(test)}`;
const fileOf = (id) => id.slice(0, id.indexOf('#'));
const failureOf = (task) =>
  task && (task.result?.errors?.[0] ? String(task.result.errors[0].message) : failureOf(task.suite));

export default class MutationRunner extends TestRunner {
  #isServing = false;
  #isSetUp = false;
  #hasStaticMutant = false;
  /** The ids of the tests to run, or `undefined` for all. */
  #wanted;
  #hasFailed = false;
  /** Most recent first. Neighbouring mutants tend to die of the same tests. */
  #killers = [];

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
    for (const load of Object.values(sources)) await load();
  }

  async #runFile(path, ids) {
    this.#wanted = ids && new Set(ids);
    this.#hasFailed = false;
    stryker.currentTestId = path;
    const [file] = await startTests([path], this);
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
    const results = new Map();
    for (const path of files) {
      // The warm-up has counted this file's top level once already.
      delete stryker.mutantCoverage.perTest[path];
      const { tests, failure } = await this.#runFile(path);
      if (failure) throw new Error(`${path} fails without a mutant: ${failure}`);
      const { perTest } = stryker.mutantCoverage;
      for (const test of tests) {
        const id = idOf(test);
        // What a file's top level reaches, all its tests depend on.
        perTest[id] ??= {};
        for (const [mutant, hits] of Object.entries(perTest[path] ?? {})) {
          perTest[id][mutant] = (perTest[id][mutant] ?? 0) + hits;
        }
        results.set(id, { id, name: getTestName(test), fileName: path, timeSpentMs: test.result.duration });
      }
      delete perTest[path];
    }
    return { tests: [...results.values()], coverage: stryker.mutantCoverage };
  }

  /** The files to run in order, each with its tests. */
  #plan(files, testFilter) {
    const isWanted = (id) => !testFilter || testFilter.includes(id);
    const pathOf = (id) => files.find((path) => path.endsWith(`/${fileOf(id)}`));
    const likely = this.#killers.filter(isWanted);
    const paths = [...new Set([...likely.map(pathOf), ...(testFilter?.map(pathOf) ?? files)])];
    const plan = paths.map((path) => [path, testFilter?.filter((id) => pathOf(id) === path)]);
    return likely.length > 0 ? [[pathOf(likely[0]), [likely[0]]], ...plan] : plan;
  }

  async #tryMutant({ id, isStatic, testFilter, hitLimit, files }) {
    Object.assign(stryker, { hitCount: 0, hitLimit });
    try {
      if (isStatic || this.#hasStaticMutant) await this.#load(isStatic ? id : undefined);
    } catch (error) {
      return { status: 'error', errorMessage: String(error) };
    }
    stryker.activeMutant = id;
    let nrOfTests = 0;
    for (const [path, ids] of this.#plan(files, testFilter)) {
      const { tests, failure, killer } = await this.#runFile(path, ids);
      nrOfTests += tests.length;
      if (failure === undefined) continue;
      const isEndless = stryker.hitCount > hitLimit;
      await this.#checkPassesUnmutated(path, killer);
      if (isEndless) return { status: 'timeout', reason: 'Hit limit reached' };
      if (killer) this.#killers = [...new Set([killer, ...this.#killers])];
      return { status: 'killed', killedBy: killer ? [killer] : [], failureMessage: failure.slice(0, 300), nrOfTests };
    }
    return { status: 'survived', nrOfTests };
  }

  /** The worker is shared, so a failure could be the work of an earlier mutant. */
  async #checkPassesUnmutated(path, killer) {
    Object.assign(stryker, { activeMutant: undefined, hitLimit: undefined });
    if (this.#hasStaticMutant) await this.#load();
    const { failure } = await this.#runFile(path, killer && [killer]);
    if (failure !== undefined) throw new Error(`${killer ?? path} fails without the mutant too: ${failure}`);
  }
}
