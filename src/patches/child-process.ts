// Patches `ChildProcess.prototype.spawn`, `spawnSync`, `execSync` and `execFileSync`. No hook reaches into another
// process, so one that a run starts gets the variables that make Node.js load child-guard.cjs.
import { syncBuiltinESMExports } from 'node:module';
import { scopes } from '../session/scope.ts';
import { intercept } from '../support/intercept.ts';
import { isPlainObject } from '../trace/values.ts';

/** `guarded` gives the variables for a child of the current run, from the app's own and the child's command line. */
export function patchChildProcess(guarded: (env: NodeJS.ProcessEnv, command: unknown[]) => NodeJS.ProcessEnv): void {
  const processes = process.getBuiltinModule('node:child_process');
  intercept(processes.ChildProcess.prototype, 'spawn', (proceed, [options]) => {
    if (!scopes.getStore()) return proceed(options);
    const env = Object.fromEntries((options.envPairs ?? []).map((pair: string) => pair.split(/=(.*)/s)));
    const envPairs = Object.entries(guarded(env, options.args ?? [])).map((pair) => pair.join('='));
    return proceed({ ...options, envPairs });
  });
  for (const method of ['spawnSync', 'execSync', 'execFileSync'])
    intercept(processes, method, (proceed, args) => {
      if (!scopes.getStore()) return proceed(...args);
      const options = args.find(isPlainObject) ?? {};
      const command = args.filter((arg) => arg != null && arg !== options);
      const given = (options.env ?? process.env) as NodeJS.ProcessEnv;
      const env: NodeJS.ProcessEnv = {};
      // Node.js passes on inherited variables too, as those of `Object.create(process.env)`.
      for (const name in given) env[name] = given[name];
      return proceed(...command, { ...options, env: guarded(env, command.flat()) });
    });
  syncBuiltinESMExports();
}
