// Stryker's own Vitest runner starts a worker for each mutant, which then spends seconds importing the frameworks.
// This one starts Vitest once, and sends each mutant to the same worker.
import { once } from 'node:events';
import { declareClassPlugin, PluginKind } from '@stryker-mutator/api/plugin';
import { TestStatus } from '@stryker-mutator/api/test-runner';
import { createVitest } from 'vitest/node';

class WarmVitest {
  #channel;
  #vitest;
  #ended;
  #files;

  capabilities() {
    return { reloadEnvironment: true };
  }

  async init() {
    this.#channel = new BroadcastChannel('mutation');
    this.#vitest = await createVitest('test', { config: 'test/mutation/vitest.config.mjs', watch: false });
    const specifications = await this.#vitest.globTestSpecifications();
    this.#files = specifications.map(({ moduleId }) => moduleId).sort();
    this.#ended = this.#vitest.start([this.#files[0]]).then(({ unhandledErrors }) => {
      throw new Error(`The Vitest worker ended: ${unhandledErrors[0]?.message}`);
    });
    await this.#reply();
    await this.#ask({ kind: 'warm-up' });
  }

  async dryRun() {
    const { tests, coverage } = await this.#ask({ kind: 'survey' });
    return {
      status: 'complete',
      tests: tests.map((test) => ({ ...test, status: TestStatus.Success })),
      mutantCoverage: coverage,
    };
  }

  mutantRun({ activeMutant, mutantActivation, testFilter, hitLimit }) {
    const isStatic = mutantActivation === 'static';
    return this.#ask({ kind: 'mutant', id: activeMutant.id, isStatic, testFilter, hitLimit });
  }

  dispose() {
    this.#channel?.close();
  }

  #ask(request) {
    this.#channel.postMessage({ ...request, files: this.#files });
    return this.#reply();
  }

  /** If this rejects, Stryker tries the mutant again in a new process. */
  async #reply() {
    const [{ data }] = await Promise.race([once(this.#channel, 'message'), this.#ended]);
    if (data.error) throw new Error(data.error);
    return data;
  }
}

export const strykerPlugins = [declareClassPlugin(PluginKind.TestRunner, 'warm-vitest', WarmVitest)];
