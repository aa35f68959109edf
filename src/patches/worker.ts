// Patches `Worker` of `node:worker_threads`. No hook reaches into another thread, so each one gets the
// options that make it load child-guard.cjs.

import { syncBuiltinESMExports } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Worker, WorkerOptions } from 'node:worker_threads';
import { messageOf } from '../trace/capture.ts';
import { isObject } from '../trace/values.ts';
import { setHandler } from './built-ins.ts';

export function guardFile(): string {
  return fileURLToPath(new URL('./child-guard.cjs', import.meta.url));
}

/** Marks the options of our own worker. */
const UNGUARDED = Symbol.for('agent-matchers.unguarded');

export function unpatchedWorker(file: string, options: WorkerOptions): Worker {
  return new (process.getBuiltinModule('node:worker_threads').Worker)(file, {
    ...options,
    [UNGUARDED]: true,
  } as WorkerOptions);
}

/** `guarded` gives the options for a worker. They must not have any of `refusedFlags`. */
export function patchWorker(guarded: (options: WorkerOptions, refusedFlags: string[]) => WorkerOptions): void {
  const threads = process.getBuiltinModule('node:worker_threads');
  const construct: Required<ProxyHandler<typeof threads.Worker>>['construct'] = (Worker, args, target) => {
    const [file, options = {}] = args;
    if (UNGUARDED in options) return Reflect.construct(Worker, args, target);
    try {
      return Reflect.construct(Worker, [file, guarded(options, [])], target);
    } catch (error) {
      // Node.js refuses flags for the whole process once they are passed, though a worker inherits them if they are not.
      if (!isObject(error) || error.code !== 'ERR_WORKER_INVALID_EXEC_ARGV') throw error;
      return Reflect.construct(Worker, [file, guarded(options, messageOf(error).match(/--[^\s,]+/g) ?? [])], target);
    }
  };
  setHandler('Worker', construct, (current) => {
    Reflect.set(threads, 'Worker', new Proxy(threads.Worker, { construct: (...args) => current()(...args) }));
    syncBuiltinESMExports();
  });
}
