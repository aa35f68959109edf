import assert from 'node:assert/strict';
import { agent } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { z } from 'zod';
import { figure, heapMegabytes, row } from '../sampling.mjs';

const BATCH = 10;

export async function measure() {
  let started = 0;
  const execute = () => {
    started++;
    return new Promise(() => {});
  };
  const tools = { wait: tool({ inputSchema: z.object({}), execute }) };
  const team = agent({ name: 'clerk', prompt: 'Wait.', model: new MockLanguageModelV3(), tools });
  const options = { script: { clerk: [{ tool: 'wait' }] }, timeout: 50, throwOnError: false };
  const timeOut = async () => assert.equal((await run(team, 'Go', options)).status, 'timeout');
  const heapAfter = async (runs) => {
    // A run that timed out before its tool began does not count.
    while (started < runs) await Promise.all(Array.from({ length: BATCH }, timeOut));
    return heapMegabytes();
  };
  const [early, late] = [await heapAfter(100), await heapAfter(1000)];
  const work = 'Heap after 1,000 timeouts on a tool that never settles';
  return [row(work, `${figure(late)} MB`, `after 100: ${figure(early)} MB`, late / early, { most: 1.1 })];
}
