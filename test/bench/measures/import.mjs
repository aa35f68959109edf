import { execFileSync } from 'node:child_process';
import { medians, ms, row } from '../sampling.mjs';

/**
 * Times the imports alone, in a new process whose module loader has started.
 * The first use of `stdout` loads streams, so the clock stops before it.
 */
function importing(folder, ...names) {
  const code = `const start = performance.now();
    for (const name of ${JSON.stringify(names)}) await import(name);
    const took = performance.now() - start;
    process.stdout.write(String(took));`;
  const cwd = new URL(folder, import.meta.url);
  return () => Number(execFileSync(process.execPath, ['--input-type=module', '--eval', code], { cwd }));
}

export async function measure() {
  // The root entry of vitest-evals throws outside a Vitest worker.
  const peers = ['vitest-evals/harness', 'agentevals'];
  const took = await medians(
    {
      ours: importing('..', 'agent-matchers', 'agent-matchers/matchers'),
      ai: importing('..', 'ai/test'),
      ...Object.fromEntries(peers.map((peer) => [peer, importing('../peers', peer)])),
    },
    { warmUp: 1, rounds: 21 },
  );
  return [
    row('Cold import, with the matchers', ms(took.ours), `\`ai/test\`: ${ms(took.ai)}`, took.ours / took.ai, {
      most: 0.33,
    }),
    ...peers.map((peer) => row('', '', `${peer}: ${ms(took[peer])}`, took.ours / took[peer])),
  ];
}
