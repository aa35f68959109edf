import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { author } from '../src/langchain-deep-agent.ts';

test("the critic can read the author's file", async () => {
  const result = await run(author, 'Report on otters', {
    script: {
      author: [
        { tool: 'write_file', input: { file_path: '/report.md', content: 'Otters hold hands.' } },
        { delegate: 'critic', input: 'Review /report.md' },
        'The report is ready.',
      ],
      critic: [{ tool: 'read_file', input: { file_path: '/report.md' } }, 'It is fine.'],
    },
  });

  expect(result).toDelegateTo('critic', { output: 'It is fine.' });
  expect(result).toHavePrompted('critic', 'Otters hold hands.');
  expect(result).toUseOnlyTools(['read_file'], { by: 'critic' });
});
