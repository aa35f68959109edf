import assert from 'node:assert/strict';
import { converse } from 'agent-matchers';
import { sdkLoop } from '../loops.mjs';
import { figure, heapMegabytes, medians, ms, row, time } from '../sampling.mjs';

const { team } = await sdkLoop(1);
const promptsOf = (turns) => Array.from({ length: turns }, (_, turn) => `Question ${turn}`);

async function ours(turns) {
  const chat = await converse(team, promptsOf(turns));
  assert.equal(chat.steps.length, turns);
  return chat;
}

/** The same conversation as an app would hold it. The SDK checks the whole history in each turn. */
async function bare(turns) {
  const messages = [];
  for (const content of promptsOf(turns)) {
    messages.push({ role: 'user', content });
    messages.push(...(await team.generate({ messages })).response.messages);
  }
  return messages;
}

async function netTime(turns) {
  const calls = 200 / turns;
  const samplers = { ours: () => time(() => ours(turns), calls), bare: () => time(() => bare(turns), calls) };
  const took = await medians(samplers, { warmUp: 2, rounds: 41 });
  return { ...took, net: took.ours - took.bare };
}

async function kilobytesKept(hold, turns) {
  const kept = [];
  const before = await heapMegabytes();
  while (kept.length < 1000 / turns) kept.push(await hold(turns));
  return (((await heapMegabytes()) - before) * 1000) / kept.length;
}

export async function measure() {
  const [short, long] = [await netTime(20), await netTime(200)];
  const netHeap = async (turns) => (await kilobytesKept(ours, turns)) - (await kilobytesKept(bare, turns));
  const [small, large] = [await netHeap(20), await netHeap(200)];
  const shown = ({ net, bare: own }) => `${ms(net)} beyond ${ms(own)}`;
  return [
    row("200 turns, beyond the SDK's own time", shown(long), `20: ${shown(short)}`, long.net / short.net, { most: 15 }),
    row('Their heap, beyond the history', `${figure(large)} kB`, `20: ${figure(small)} kB`, large / small, {
      most: 15,
    }),
  ];
}
