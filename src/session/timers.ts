// Fake timers replace the global, but not this one.
import { setTimeout } from 'node:timers';

export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Where Jest keeps the state of a test file. Absent under any other runner. */
const JEST_STATE = Object.getOwnPropertySymbols(globalThis).find(
  ({ description }) => description === 'JEST_STATE_SYMBOL',
);

/**
 * A timer of a run. Jest exits only once no timer is left, so a run that outlasts its test must not hold the process.
 * From its first hook on, Jest's own timeouts do that. Anywhere else, a hung run would end the process without an error.
 */
export function startTimer(callback: () => void, ms: number): NodeJS.Timeout {
  const timer = setTimeout(callback, Math.min(ms, LONGEST_TIMER_MS));
  return JEST_STATE && Reflect.get(globalThis, JEST_STATE)?.hasStarted ? timer.unref() : timer;
}
