import { expect, test } from 'vitest';
import { StepTokens } from '../../src/session/step-tokens.ts';
import { tokensFrom, totalOf } from '../../src/trace/tokens.ts';

test.each([
  [[10, 5], 15],
  [[10, 5, 915], 915],
  [[10, 5, 3], 15],
  [[10, undefined, 10], undefined],
  [[null, 5], undefined],
  [[0, 0, 0], undefined],
  [[Number.NaN, 5], undefined],
])('the counts %j make %s', (counts, total) => {
  expect(tokensFrom(...counts)).toEqual(total && { prompt: 10, completion: total - 10, total });
});

// Each attempt is what the framework says of it, then what the wire says, if there is a wire.
test.each([
  ['a failed attempt and its retry', [[9010], [15]], true, 9025],
  ['a failure that costs nothing', [[undefined], [15]], true, 15],
  ['an answer of unknown cost after a known failure', [[9010], [undefined]], true, undefined],
  ['failures alone', [[9010], [undefined]], false, 9010],
  [
    'what only the wire shows',
    [
      [undefined, 9010],
      [15, 15],
    ],
    true,
    9025,
  ],
  ['what only the framework shows', [[915, 15]], true, 915],
  ['an answer that only the wire counts', [[undefined, 15]], true, 15],
  [
    'an answer that neither counts',
    [
      [undefined, 9010],
      [undefined, undefined],
    ],
    true,
    undefined,
  ],
  [
    'an answer that only the framework counts',
    [
      [undefined, 9010],
      [15, undefined],
    ],
    true,
    9025,
  ],
  [
    'a last failure that neither counts',
    [
      [undefined, 9010],
      [undefined, undefined],
    ],
    false,
    9010,
  ],
])('a step counts %s', (_what, attempts, hasAnswered, total) => {
  const tokens = new StepTokens();
  for (const counts of attempts) {
    tokens.nextAttempt();
    if (counts.length > 1) tokens.addReply({ tokens: tokensFrom(counts[1], 0) });
    tokens.setAttempt({ tokens: tokensFrom(counts[0], 0) });
  }
  expect(totalOf(tokens.charges(hasAnswered))?.total).toBe(total);
});
