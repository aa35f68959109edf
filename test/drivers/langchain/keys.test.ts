import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';

test("Gemini's client needs no key under a script", async () => {
  const team = async (prompt) => (await new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash' }).invoke(prompt)).text;
  expect((await run(team, 'Go', { script: { agent: ['Hi.'] } })).text).toBe('Hi.');
});
