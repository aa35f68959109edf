import { openai } from '@ai-sdk/openai';
import { agent } from '@deepagents/agent';
import { tool } from 'ai';
import { z } from 'zod';

export interface Newsroom {
  audience: string;
}

const model = openai('gpt-5-mini');

const search = tool({
  description: 'Searches the archive.',
  inputSchema: z.object({ q: z.string() }),
  execute: async ({ q }) => (await fetch(`https://archive.example/search?q=${encodeURIComponent(q)}`)).json(),
});

const writer = agent<unknown, Newsroom>({
  name: 'writer',
  model,
  prompt: (newsroom) => `Write a short article for ${newsroom?.audience}, from the research so far.`,
});

const researcher = agent<unknown, Newsroom>({
  name: 'researcher',
  model,
  prompt: 'Find the facts, then hand off to the writer.',
  tools: { search },
  handoffs: [writer],
});

export const contentTeam = agent<unknown, Newsroom>({
  name: 'coordinator',
  model,
  prompt: 'Send each request to the right colleague.',
  // The framework lets the researcher reach the writer only if the first agent lists the writer too.
  handoffs: [researcher, writer],
});
