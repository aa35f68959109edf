import { UsageError } from '../support/usage-error.ts';

/** Far above real use, and low enough that a runaway team is stopped within seconds and can still be shown. */
const LIMITS = {
  activations: 5000,
  steps: 5000,
  'reported messages and errors': 5000,
  'tool calls': 100_000,
  'levels of sub-agents': 100,
};

export type Limited = keyof typeof LIMITS;

export function checkLimit(what: Limited, count: number): void {
  if (count <= LIMITS[what]) return;
  throw new UsageError(
    `The run has more than ${LIMITS[what].toLocaleString('en')} ${what}, the most that a trace holds. Is the team in a loop? If not, test its parts in runs of their own.`,
  );
}
