import { createOpenAI } from '@ai-sdk/openai';
import * as ai6 from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import * as ai7 from 'ai7';
import { createOpenAI as createOpenAI7 } from 'ai7-openai';
import { z } from 'zod';

export const versions = [
  { version: 'ai 6', sdk: ai6, createOpenAI },
  { version: 'ai 7', sdk: ai7, createOpenAI: createOpenAI7 },
];

export const inVersionsAndModes = versions.flatMap((version) =>
  ['generate', 'stream'].map((mode) => ({ ...version, mode })),
);

export const toolOf = (execute, rest = {}) => ({
  inputSchema: z.object({ q: z.string().optional() }),
  execute,
  ...rest,
});

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };

/** A model whose replies are lists of the specification's own parts. A last string is the reason for finishing. */
export function partsModel(...replies) {
  const next = () => {
    const reply = replies.shift();
    const content = reply.filter((part) => typeof part !== 'string');
    return { content, usage, finishReason: { unified: reply.find((part) => typeof part === 'string') ?? 'stop' } };
  };
  const streamed = ({ text, ...part }) =>
    part.type === 'text'
      ? ['start', 'delta', 'end'].map((stage) => ({ type: `text-${stage}`, id: 't', delta: text }))
      : part;
  return new MockLanguageModelV3({
    doGenerate: async () => ({ ...next(), warnings: [] }),
    async doStream() {
      const { content, ...ending } = next();
      return { stream: ReadableStream.from([...content.flatMap(streamed), { type: 'finish', ...ending }]) };
    },
  });
}

export const says = (text) => ({ type: 'text', text });
