import { openai } from '@ai-sdk/openai';
import { agent, generate } from '@deepagents/agent';
import { z } from 'zod';

const MAX_SEARCHES = 3;
const Plan = z.object({ searches: z.array(z.string()) });
const Report = z.object({ title: z.string(), body: z.string() });

const planner = agent({
  name: 'PlannerAgent',
  model: openai('gpt-5-mini'),
  prompt: 'List the web searches that would answer the question.',
  output: Plan,
});

const researcher = agent({
  name: 'ResearchAgent',
  model: openai('gpt-5-mini'),
  prompt: 'Summarise what is known about the topic.',
});

const writer = agent({
  name: 'WriterAgent',
  model: openai('gpt-5'),
  prompt: 'Turn the notes into a report.',
  output: Report,
});

export async function research(question: string) {
  const plan = await generate(planner, question, {});
  const topics = Plan.parse(plan.output).searches.slice(0, MAX_SEARCHES);
  const notes = await Promise.all(topics.map(async (topic) => (await generate(researcher, topic, {})).text));
  const report = await generate(writer, notes.join('\n'), {});
  return Report.parse(report.output);
}
