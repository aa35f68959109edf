import assert from 'node:assert/strict';
import { run } from 'agent-matchers';
import { expect } from 'agent-matchers/expect';
import { linkedPosts } from '../../support/linked-posts.mjs';
import { PROMPT, sdkLoop } from '../loops.mjs';
import { growthRow, time } from '../sampling.mjs';

const script = { researcher: [{ tool: 'search', input: { q: 'otters' } }, 'Done.'] };

export async function measure() {
  const { team } = await sdkLoop(2);
  const sampler = (scale) => () =>
    time(async () => {
      const blog = () => linkedPosts(6 * scale, 5 * scale);
      const result = await run(team, PROMPT, { script, tools: { search: blog } });
      assert.match(result.outline(), /Graph \{/);
      expect(result).toHaveNoLoops();
      expect(result).toHaveUsedTool('search', { output: blog() });
      assert.throws(() => expect(result).toHaveUsedTool('save'), /posts/);
    });
  return [await growthRow('A result of 110 objects that refer to each other', 'of 11', sampler)];
}
