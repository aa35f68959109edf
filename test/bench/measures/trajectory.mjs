import assert from 'node:assert/strict';
import { run } from 'agent-matchers';
import { expect } from 'agent-matchers/expect';
import { createTrajectoryMatchEvaluator } from '../peers/index.mjs';
import { medians, ms, row, time } from '../sampling.mjs';

const inputsOf = (count) => Array.from({ length: count }, (_, index) => ({ q: `otters ${index}` }));

/** Each sample gets a new run, so that none gains from what an earlier assertion worked out. */
function ours(count) {
  const invoke = async (_input, { callbacks }) => {
    callbacks.onAgentStart('researcher');
    for (const input of inputsOf(count)) callbacks.onToolUse('researcher', 'search', input);
    callbacks.onAgentEnd('researcher', 'Done.');
    return { result: 'Done.' };
  };
  const events = inputsOf(count)
    .reverse()
    .map((input) => ({ tool: 'search', input }));
  return async () => {
    const result = await run({ invoke }, 'Go');
    return time(() => expect(result).toFollowTrajectory(events, { ordered: false, exact: true }));
  };
}

function agentevals(count) {
  const evaluate = createTrajectoryMatchEvaluator({ trajectoryMatchMode: 'unordered' });
  const messageOf = (input) => ({
    role: 'assistant',
    content: '',
    tool_calls: [{ function: { name: 'search', arguments: JSON.stringify(input) } }],
  });
  const outputs = inputsOf(count).map(messageOf);
  const referenceOutputs = outputs.toReversed();
  return () => time(async () => assert.ok((await evaluate({ outputs, referenceOutputs })).score));
}

export async function measure() {
  const took = await medians(
    { small: ours(1000), large: ours(10_000), peer: agentevals(1000) },
    { warmUp: 3, rounds: 31 },
  );
  return [
    row('Unordered trajectory, 1,000 calls', ms(took.small), `agentevals: ${ms(took.peer)}`, took.peer / took.small, {
      faster: 20,
    }),
    row('The same, 10,000 calls', ms(took.large), 'ours at 1,000', took.large / took.small, { most: 15 }),
  ];
}
