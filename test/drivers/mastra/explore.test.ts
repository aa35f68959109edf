import { explore } from 'agent-matchers/explore';
import { expect, test } from 'vitest';
import { MASTRA_APPS } from '../../explore/mastra-apps.mjs';
import { errorOf } from '../../support/messages.ts';

test.each(Object.keys(MASTRA_APPS))('%s is found, and not in its twin', async (name) => {
  const search = (isBuggy, runs) => {
    const [team, prompt, rule, options] = MASTRA_APPS[name](isBuggy, expect);
    return explore(team, prompt, rule, { realTools: true, runs, ...options });
  };
  expect((await errorOf(search(true))).message).toContain('To see it again');
  expect((await search(false, 10)).runs).toBe(10);
});
