import { run } from 'agent-matchers';
import { expect } from 'agent-matchers/expect';
import { LOOPS, PROMPT } from '../loops.mjs';
import { figure, heapMegabytes, row, time } from '../sampling.mjs';

export async function measure(framework) {
  const { team } = await LOOPS[framework](3);
  const heapAfter = async (runs) => {
    await time(async () => expect(await run(team, PROMPT)).toHaveUsedTool('search'), runs);
    return heapMegabytes();
  };
  const early = await heapAfter(1000);
  const late = await heapAfter(9000);
  const work = `Heap after 10,000 runs: ${framework}`;
  return [row(work, `${figure(late)} MB`, `after 1,000: ${figure(early)} MB`, late / early, { most: 1.1 })];
}
