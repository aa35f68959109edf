import { createRequire } from 'node:module';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { rawClients } from './clients.ts';

const NOWHERE = 'http://127.0.0.1:9';
const script = { agent: ['Hi'] };
const loaded = (name) => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes(name));

test('nothing of AWS loads until the app loads it, which may be within a run, and its codec waits for a stream', async () => {
  await run(() => rawClients.chat.ask(NOWHERE, { stream: true }), 'Go', { script });
  expect(['@aws-sdk', '@smithy'].filter(loaded)).toEqual([]);

  const team = (isStream) => async () => {
    const { BedrockRuntime } = await import('@aws-sdk/client-bedrock-runtime');
    const client = new BedrockRuntime({ endpoint: NOWHERE });
    await client[isStream ? 'converseStream' : 'converse']({ modelId: 'm', messages: [] });
  };
  for (const isStream of [false, true]) {
    expect((await run(team(isStream), 'Go', { script })).steps).toMatchObject([{ text: 'Hi' }]);
    expect(loaded('@smithy/eventstream-codec')).toBe(isStream);
  }
});
