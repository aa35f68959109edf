import { run } from 'agent-matchers';
import { generateText, ToolLoopAgent } from 'ai';
import { expect, test, vi } from 'vitest';
import { ownModel, unreachableModel } from '../../support/models.ts';

vi.mock('ai', { spy: true });

const early = new ToolLoopAgent({ id: 'early', model: unreachableModel() });

test('every run works where the test spies on the SDK', async () => {
  for (const text of ['One.', 'Two.', 'Three.']) {
    const agent = new ToolLoopAgent({ id: 'main', model: unreachableModel() });
    expect(await run(agent, 'Go', { script: { main: [text] } })).toMatchObject({ text, steps: [{ agent: 'main' }] });
    const bare = await run((prompt) => generateText({ model: ownModel(text), prompt }), 'Go');
    expect(bare).toMatchObject({ text, steps: [{ agent: 'agent' }] });
  }
  expect((await run((prompt) => early.generate({ prompt }), 'Go', { script: { early: ['Hi.'] } })).text).toBe('Hi.');
  expect(generateText).toHaveBeenCalledTimes(3);
});
