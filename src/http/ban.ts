import { shared } from '../support/shared.ts';
import { uuid } from '../support/uuid.ts';
import { maskPath } from '../trace/credentials.ts';

/** One member for each call of `forbidRealModels` that has not been lifted. */
export const bans: Set<object> = shared('real-model-bans', () => new Set<object>());

// Jest gives each test file its own globals, but Node's modules, and so our patches on them, serve every file of a worker.
// The thread's environment data says which file's patches are current.
const CURRENT_FILE = 'agent-matchers.current-test-file';
const thisFile = (): string => shared('test-file', uuid);

/** Ends the bans of earlier test files, whose patches would take this file's runs for code outside any run. */
export function dropEarlierBans(): void {
  process.getBuiltinModule('node:worker_threads').setEnvironmentData(CURRENT_FILE, thisFile());
}

export function areBansInForce(): boolean {
  return (
    bans.size > 0 && process.getBuiltinModule('node:worker_threads').getEnvironmentData(CURRENT_FILE) === thisFile()
  );
}

export function bannedMessage(path: string): string {
  return (
    `A model request to ${maskPath(path)} was not sent, since forbidRealModels() is in force. ` +
    'Make it in a run with a `script` or a `cassette`.'
  );
}
