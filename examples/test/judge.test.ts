import { run } from 'agent-matchers';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, test } from 'vitest';
import { contentTeam } from '../src/content-team.ts';

// A fixed grade keeps this example offline. In an app: { model: openai('gpt-5'), cassette: 'test/cassettes/judge.json' }.
const model = new MockLanguageModelV3({
  doGenerate: {
    content: [{ type: 'text', text: '{"reasoning": "Short words, and one clear fact.", "score": 0.9}' }],
    finishReason: { unified: 'stop', raw: 'stop' },
    usage: {
      inputTokens: { total: 200, noCache: 200, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 20, text: 20, reasoning: 0 },
    },
    warnings: [],
  },
});

test('the article suits children', async () => {
  const result = await run(contentTeam, 'Write about otters', {
    script: { coordinator: [{ handoff: 'writer' }], writer: ['Otters hold hands while they sleep.'] },
  });

  await expect(result).toSatisfyRubric('A child of eight can follow it', { model });
});
