import { shared } from '../support/shared.ts';

// A loop gets a reply that calls a stub only if that tool has `traceTool` around it. One that was made within a test
// counts for that test alone, since the next may give the app the bare function.

/** Stands for the name of a dispatcher, which may be any tool. */
export const ANY_TOOL = '';

const traced = shared('traced-tools', () => ({
  inFile: new Set<string>(),
  inTests: new Set<string>(),
  runningTests: 0,
}));

export function noteTraced(name: string): void {
  (traced.runningTests > 0 ? traced.inTests : traced.inFile).add(name);
}

export function isTraced(name: string): boolean {
  return traced.inFile.has(name) || traced.inTests.has(name);
}

/** Returns how many tests are then running. */
export function countRunningTests(change: 1 | -1): number {
  traced.runningTests = Math.max(0, traced.runningTests + change);
  if (traced.runningTests === 0) traced.inTests.clear();
  return traced.runningTests;
}
