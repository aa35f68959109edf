import { createDeepAgent } from 'deepagents';

export const author = createDeepAgent({
  name: 'author',
  model: 'openai:gpt-5-mini',
  systemPrompt: 'Write the report to a file, and have the critic read it.',
  subagents: [{ name: 'critic', description: 'Reviews a report.', systemPrompt: 'Point out what is missing.' }],
});
