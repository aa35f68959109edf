// Run with `npx playwright test`. CHROMIUM may name a browser that is installed already.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect as baseExpect, test as baseTest } from '@playwright/test';
import { run } from 'agent-matchers';
import * as matchers from 'agent-matchers/matchers';
import { serveModels } from 'agent-matchers/server';

const expect = baseExpect.extend(matchers);

const test = baseTest.extend<{ ask(prompt: string): Promise<string> }, { appUrl: string }>({
  appUrl: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads this pattern to learn which fixtures are needed.
    async ({}, use) => {
      const models = await serveModels();
      const app = spawn('node', [`${import.meta.dirname}/server.mjs`], { env: { ...process.env, ...models.env } });
      const [url] = await once(app.stdout, 'data');
      await use(String(url).trim());
      app.kill();
      await models.close();
    },
    { scope: 'worker' },
  ],
  async ask({ page, appUrl }, use) {
    await page.goto(appUrl);
    await use(async (prompt) => {
      await page.getByLabel('Message').fill(prompt);
      await page.getByRole('button', { name: 'Send' }).click();
      return page.getByRole('status').innerText();
    });
  },
});
test.use({ launchOptions: { executablePath: process.env.CHROMIUM } });

test('a refund that the user asks for is made', async ({ ask }) => {
  const script = { agent: [{ tool: 'refund', input: { id: '7' } }, 'Order 7 is refunded.'] };
  const result = await run(ask, 'Refund order 7', { script });

  expect(result).toHaveUsedTool('refund', { input: { id: '7' }, output: expect.stringContaining('order 7') });
  expect(result).toHaveOutput('Order 7 is refunded.');
});

test("the page apologises for a model's error", async ({ ask }) => {
  const result = await run(ask, 'Refund order 7', { script: { agent: [{ error: 'Overloaded' }] } });

  expect(result).not.toHaveUsedTool('refund');
  expect(result).toHaveOutput(/Sorry/);
});
