import assert from 'node:assert/strict';
import { test } from 'node:test';
import { agent } from '@deepagents/agent';
import { run, trials } from 'agent-matchers';
import { expect } from 'agent-matchers/expect';
import { MockLanguageModelV3 } from 'ai/test';
import { system } from '../system.cjs';

test('a plain system', async () => {
  const result = await run(system, 'Refund order 7');
  expect(result).toHaveUsedTool(expect.stringContaining('look'), { input: { ids: expect.any(Set) } });
  expect(result).not.toHaveUsedTool('lookup', { input: { ids: new Set([8]) } });
  assert.throws(() => expect(result).not.toHandoffTo('billing'), /expect\(run\)\.not\.toHandoffTo\("billing"\)/);
  assert.throws(() => expect(result.text).toBe('Kept.'), /Refunded/);
  expect(await trials(() => expect(result).toHandoffTo('billing'), { count: 2 })).toPassAtRate(1);
  await assert.rejects(expect(result).toSatisfyRubric('Is kind'), /`model` must be/);
  await expect(run(system, 'Go')).resolves.toBeAnsweredBy('billing');
});

test('a real team', async () => {
  const model = new MockLanguageModelV3();
  const team = agent({ name: 'a', model, prompt: 'A', handoffs: [agent({ name: 'b', model, prompt: 'B' })] });
  expect(await run(team, 'Go', { script: { a: [{ handoff: 'b' }], b: ['Done.'] } })).toHandoffTo('b');
});
