import { keepContext } from '../../session/lost-context.ts';
import type { Interceptor } from '../../support/intercept.ts';
import { intercept } from '../../support/intercept.ts';
import { installedVersion, loadPeer } from '../../support/peer.ts';
import { isObject } from '../../trace/values.ts';

const withContext: Interceptor = (proceed, [job, ...rest]) =>
  proceed(typeof job === 'function' ? keepContext(job) : job, ...rest);

/** For each library that loses a job's async context: the method through which every job passes, and its hook. */
const QUEUES: Record<string, [method: string, hook: Interceptor]> = {
  'p-queue': ['add', withContext],
  // p-limit 3 and 4 are closures, which keep their jobs in this queue. Other code may keep any value there.
  'yocto-queue': [
    'enqueue',
    (proceed, args, self) => (args[0]?.name === 'bound run' ? withContext(proceed, args, self) : proceed(...args)),
  ],
  // `wrap()` holds on to `schedule` from before any hook, and both lead here.
  bottleneck: [
    '_receive',
    (proceed, [job]) =>
      proceed(typeof job?.task === 'function' ? Object.assign(job, { task: keepContext(job.task) }) : job),
  ],
};

/**
 * Keeps each job of the common queues in the run that added it. Where that fails, as for a library that has changed,
 * the rules of session/lost-context.ts still hold.
 */
export async function hookQueues(): Promise<void> {
  for (const [name, [method, hook]] of Object.entries(QUEUES)) {
    if (!installedVersion(name)) continue;
    let exported = await loadPeer<unknown>(name).catch(() => undefined);
    // A CommonJS build may wrap its class in `default` twice.
    while (isObject(exported) && 'default' in exported) exported = exported.default;
    if (typeof exported === 'function') intercept(exported.prototype, method, hook);
  }
}
