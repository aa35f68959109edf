import assert from 'node:assert/strict';
import { agent, execute } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { MockLanguageModelV3 } from 'ai/test';
import { medians, ms, row, time } from '../sampling.mjs';

const TEXT = Array.from({ length: 100 }, (_, index) => `word${index}`).join(' ');

export async function measure() {
  const parts = [
    { type: 'text-start', id: 't' },
    { type: 'text-delta', id: 't', delta: TEXT },
    { type: 'text-end', id: 't' },
    { type: 'finish', finishReason: { unified: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } },
  ];
  const model = new MockLanguageModelV3({ doStream: async () => ({ stream: ReadableStream.from(parts) }) });
  const team = agent({ name: 'writer', prompt: 'Write.', model });
  const saying = (start) => () => time(async () => assert.equal(await (await start()).text, TEXT));
  const took = await medians(
    {
      ours: saying(() => run(team, 'Go', { mode: 'stream', script: { writer: [TEXT] } })),
      mock: saying(() => execute(team, 'Go', {})),
    },
    { warmUp: 2, rounds: 11 },
  );
  const other = `\`execute\` with a mock model: ${ms(took.mock)}`;
  return [row('Scripted stream, 100 words', ms(took.ours), other, took.mock / took.ours, { faster: 50 })];
}
