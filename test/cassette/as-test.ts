import { onTestFinished } from 'vitest';
import { trackTests } from '../../src/support/current-test.ts';
import { shared } from '../../src/support/shared.ts';

/** Makes what follows count as a test of that name in a fresh process. Without a name, that is a script or a hook. */
export function asTest(name) {
  const { place, isInTest } = shared('current-test');
  onTestFinished(() => trackTests(place, isInTest));
  trackTests(() => ({ file: 'a.test.ts', name }), isInTest);
}
