import assert from 'node:assert/strict';
import { run } from 'agent-matchers';
import { expect } from 'agent-matchers/expect';
import { growthRow, time } from '../sampling.mjs';

const searches = (count) => Array.from({ length: count }, () => ({ tool: 'search' }));
const SAVE = { tool: 'save' };

/** Each sample gets a new run, so that none gains from what an earlier assertion worked out. */
function sampler(calls, check) {
  const invoke = async (_input, { callbacks }) => {
    for (const { tool } of calls) callbacks.onToolUse('researcher', tool, {});
    return { result: 'Done.' };
  };
  return async () => {
    const result = await run({ invoke }, 'Go');
    return time(() => check(result));
  };
}

const passing = (scale) =>
  sampler([...searches(400 * scale), SAVE], (result) =>
    expect(result).toFollowTrajectory([searches(400 * scale), SAVE]),
  );

const failing = (scale) =>
  sampler([SAVE, ...searches(2000 * scale)], (result) =>
    assert.throws(() => expect(result).toFollowTrajectory([searches(500 * scale), SAVE]), /should follow/),
  );

export async function measure() {
  return [
    await growthRow('A group of 4,000 alike events that is not last', 'of 400', passing),
    await growthRow('The same, failing: 5,000 over 20,000 calls', '500 over 2,000', failing),
  ];
}
