import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { mastra } from '../../conformance/frameworks/mastra.ts';
import { call, search } from './support.ts';

test.each(['generate', 'stream'])('a Bedrock model is scripted over HTTP without credentials (%s)', async (mode) => {
  const credentialProvider = vi.fn();
  const model = createAmazonBedrock({ baseURL: 'http://127.0.0.1:9', credentialProvider })('us.amazon.nova-pro-v1:0');
  const team = mastra.build({ name: 'clerk', tools: { search }, model });
  const result = await run(team, 'Go', { mode, transport: 'http', script: { clerk: [call('search'), 'Done.'] } });
  expect(result).toHaveUsedTool('search', { status: 'ok' });
  expect(result).toHaveOutput('Done.');
  expect(credentialProvider).not.toHaveBeenCalled();
});
