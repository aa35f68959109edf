// Patches `Bun.spawn`, `Bun.spawnSync` and `Bun.$`, which start processes past `node:child_process`.
import { intercept } from '../support/intercept.ts';
import { isPlainObject } from '../trace/values.ts';
import type { ChildGuard } from './child-process.ts';

/** A shell's variables may be set in ways that we cannot read, so `onShell` only learns that one runs. */
export function patchBunSpawn({ isInRun, envFor }: Pick<ChildGuard, 'isInRun' | 'envFor'>, onShell: () => void): void {
  const bun: object = Reflect.get(globalThis, 'Bun');
  for (const method of ['spawn', 'spawnSync'])
    intercept(bun, method, (proceed, args) => {
      if (!isInRun()) return proceed(...args);
      const options = args.find(isPlainObject) ?? {};
      const [cmd] = [args[0], options.cmd].filter(Array.isArray);
      const env = envFor((options.env ?? process.env) as NodeJS.ProcessEnv, cmd ?? [], method === 'spawnSync');
      return proceed({ ...options, cmd, env });
    });
  intercept(bun, '$', (proceed, args) => {
    onShell();
    return proceed(...args);
  });
}
