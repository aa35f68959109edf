import { onTestFinished } from 'vitest';
import { trackTests } from '../../src/support/current-test.ts';
import { shared } from '../../src/support/shared.ts';

/** Makes what follows count as a test of that name in a fresh process. Without a name, that is a script or a hook. */
export function asTest(name) {
  const { place } = shared('current-test');
  onTestFinished(() => trackTests(place));
  trackTests(() => ({ file: 'a.test.ts', name }));
}
