import { run, type Script } from 'agent-matchers';
import { expect, test } from 'vitest';
import { research } from '../src/research-pipeline.ts';

const planning = (searches: string[]): Script => ({
  PlannerAgent: [{ output: { searches } }],
  ResearchAgent: ({ input }) => `Notes on ${input}.`,
  WriterAgent: [{ output: { title: 'Otters', body: 'They eat and they sleep.' } }],
});

test('every note reaches the writer', async () => {
  const result = await run(research, 'How do otters live?', { script: planning(['diet', 'sleep']) });

  expect(result).toHavePrompted('WriterAgent', 'Notes on diet.\nNotes on sleep.');
  expect(result.output.title).toBe('Otters');
  expect(result).toMatchInlineSnapshot(`
    Run completed
      planner_agent
        { searches: ["diet", "sleep"] }
        → research_agent (by code)
      in parallel:
        research_agent
          "Notes on diet."
          → writer_agent (by code)
        research_agent
          "Notes on sleep."
          → writer_agent (by code)
      writer_agent
        { body: "They eat and they sleep.", title: "Otters" }
  `);
});

test('a long plan is cut to three searches', async () => {
  const result = await run(research, 'How do otters live?', { script: planning(['a', 'b', 'c', 'd', 'e']) });

  expect(result).toHandoffTo('ResearchAgent', { times: 3 });
  expect(result).toFinishWithin({ steps: 5 });
});
