import { expect, test } from '@jest/globals';
import { run } from 'agent-matchers';
import { createDeepAgent } from 'deepagents';

test("LangChain's deepagents", async () => {
  const team = createDeepAgent({
    model: 'openai:gpt-5',
    subagents: [{ name: 'b', description: '', systemPrompt: '' }],
  });
  const script = { agent: [{ delegate: 'b', input: 'Go' }, 'Done.'], b: ['Hi.'] };
  expect(await run(team, 'Go', { script })).toDelegateTo('b');
});
