import {
  customMatchers,
  type ExpectStatic,
  GLOBAL_EXPECT,
  getState,
  JestAsymmetricMatchers,
  JestChaiExpect,
  JestExtend,
  type MatchersObject,
  setState,
} from '@vitest/expect';
import * as chai from 'chai';
import { setUpProcess } from '../../src/http/set-up.ts';
import * as matchers from '../all.ts';
import type { AgentMatchers } from '../types.ts';

declare module '@vitest/expect' {
  interface Matchers extends AgentMatchers {}
}

chai.use(JestExtend);
chai.use(JestChaiExpect);
chai.use(JestAsymmetricMatchers);

/**
 * Vitest's `expect` with the agent matchers, for `node:test` and scripts. It has no snapshots, which need a runner.
 *
 * @example
 * import { expect } from 'agent-matchers/expect';
 * expect(await run(team, 'Write about otters')).toHandoffTo('writer');
 */
export const expect: ExpectStatic = Object.assign(
  (value: unknown, message?: string) => chai.expect(value, message),
  chai.expect,
  {
    getState: () => getState(expect),
    setState: (state: object) => setState(state, expect),
    extend: (added: MatchersObject) =>
      (chai.expect as unknown as { extend(...args: unknown[]): void }).extend(expect, added),
  },
) as unknown as ExpectStatic;

setState({ assertionCalls: 0 }, expect);
// Asymmetric matchers read their state from the global `expect`. Inside Vitest there is one already.
if (!(GLOBAL_EXPECT in globalThis))
  Object.defineProperty(globalThis, GLOBAL_EXPECT, { value: expect, configurable: true, writable: true });
expect.extend({ ...customMatchers, ...matchers });
setUpProcess();
