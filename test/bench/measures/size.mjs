import assert from 'node:assert/strict';
import { run } from 'agent-matchers';
import { PROMPT, sdkLoop } from '../loops.mjs';
import { figure, row } from '../sampling.mjs';

async function kilobytesOf(steps) {
  const result = await run((await sdkLoop(steps)).team, PROMPT);
  assert.equal(result.steps.length, steps);
  return Buffer.byteLength(JSON.stringify(result)) / 1000;
}

export async function measure() {
  const [short, long] = [await kilobytesOf(20), await kilobytesOf(200)];
  return [row('JSON of 200 steps', `${figure(long)} kB`, `of 20: ${figure(short)} kB`, long / short, { most: 12 })];
}
