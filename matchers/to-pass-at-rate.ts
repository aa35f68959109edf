import { check, checkOptions, rule } from '../src/support/check.ts';
import { UsageError } from '../src/support/usage-error.ts';
import { brief } from '../src/trace/print.ts';
import { isThenable } from '../src/trace/values.ts';
import { failedTrialsIn, type TrialsResult } from '../src/trials/result.ts';
import { lowerBound, trialsNeeded } from '../src/trials/statistics.ts';
import type { RunnerContext } from './support/compare.ts';
import { checkArgumentCount, headerOf, type Matcher, withHeader } from './support/define.ts';
import { describeFailures } from './support/failed-trials.ts';

export const RATE = rule('a number above 0, up to 1', (value) => typeof value === 'number' && value > 0 && value <= 1);
const CONFIDENCE = rule('a number between 0 and 1, such as 0.95', (value) => RATE.accepts(value) && value !== 1);
/** 0.7 × 10 is not 7 in floating point. */
const ROUNDING = 1e-12;

export const toPassAtRate: Matcher = function (this: RunnerContext | undefined, received, ...args) {
  const header = (): string => headerOf('toPassAtRate', args, this?.isNot === true, 'trials');
  try {
    const failed = failedTrialsIn(received);
    if (isThenable(received)) throw new UsageError('Received a promise, not trials: did you forget await?');
    if (!failed) throw new UsageError(`Received ${brief(received)}. Pass the result of \`await trials(...)\`.`);
    const [rate, options] = args as [number, { confidence?: number }?];
    checkArgumentCount(args, 2);
    check(rate, RATE, 'The rate');
    checkOptions(options, { confidence: CONFIDENCE }, 'toPassAtRate');

    const { passed, count } = received as TrialsResult;
    const confidence = options?.confidence;
    const shown = confidence === undefined ? passed / count : lowerBound(passed, count, confidence);
    const pass = shown + ROUNDING >= rate && (confidence === undefined || rate < 1);
    const message = (): string => {
      const bound =
        confidence === undefined
          ? ''
          : ` With ${percent(confidence)} confidence, the true rate is at least ${percent(shown)}.`;
      const summary = `${passed} of ${count} trials passed (${percent(passed / count)}).${bound} That is ${pass ? 'not ' : ''}below ${percent(rate)}.`;
      return [header(), summary + tooFew(count, rate, confidence), ...describeFailures(failed)].join('\n\n');
    };
    return { pass, message };
  } catch (error) {
    throw withHeader(error, header(), 'toPassAtRate');
  }
};

function tooFew(count: number, rate: number, confidence: number | undefined): string {
  const needed = confidence === undefined ? 0 : trialsNeeded(rate, confidence);
  if (needed === Infinity)
    return '\nNo number of trials can show a rate of 100% with confidence. Lower the rate, or drop `confidence`.';
  return count < needed
    ? `\nA count of ${count} is too small ever to show that, even if all pass. It takes at least ${needed} trials.`
    : '';
}

/** Rounded down, so that a bound just under the rate never prints as the rate. */
function percent(share: number): string {
  return `${Math.floor(share * 10_000 + 1e-6) / 100}%`;
}
