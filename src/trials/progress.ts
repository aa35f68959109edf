const QUIET_MS = 2000;

/** Tells a terminal how far a slow batch has come. Whole lines, since a runner's reporter draws on the same screen. */
export function progressOf(count: number, lineFor: (done: number) => string): (done: number) => void {
  // Loaded here, since the module would be a tenth of a cold import. Fake timers replace the global one.
  const { performance } = process.getBuiltinModule('node:perf_hooks');
  // Vitest's workers write to a pipe, and learn of the terminal from this variable.
  const isWatched = process.stderr.isTTY || process.env.FORCE_TTY === 'true';
  let lastMs = performance.now();
  return (done) => {
    if (!isWatched || done === count || performance.now() - lastMs < QUIET_MS) return;
    lastMs = performance.now();
    process.stderr.write(`${lineFor(done)}\n`);
  };
}
