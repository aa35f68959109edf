import { createStep, createWorkflow } from '@mastra/core/workflows';
import { z } from 'zod';
import { agentOf, mastra, registered, toolOf } from '../../conformance/frameworks/mastra.ts';
import { call, commonCases, schema, withinAiSdkTool } from './common.ts';

const script = { clerk: [call('search'), 'Done.'] };

export const cases = {
  'within a tool of the AI SDK': (given) => withinAiSdkTool(mastra, given),
  ...commonCases(mastra),
  'a model by name': ({ run }) =>
    run(mastra.build({ name: 'clerk', model: 'google/gemini-2.5-flash' }), {
      script: { clerk: ['Done.'] },
      transport: 'http',
    }),
  'a tool that a step adds': ({ run, forbid }) => {
    const search = toolOf('search', { schema, execute: forbid('the stubbed tool') });
    const defaultOptions = { prepareStep: () => ({ tools: { search } }) };
    return run(mastra.build({ name: 'clerk', defaultOptions }), { script, tools: { search: () => 'stub' } });
  },
  'a tool that suspends': ({ run }) => {
    const execute = (_input, { agent }) => agent.resumeData ?? agent.suspend({ question: 'Sure?' });
    const team = mastra.build({ name: 'clerk', tools: { search: { schema, execute } } });
    return run(team, { script, approve: ({ payload }) => ({ resume: payload }) });
  },
  'a tool that suspended in an earlier run': async ({ run }) => {
    const execute = (_input, { agent }) => agent.resumeData ?? agent.suspend({ question: 'Sure?' });
    const team = mastra.build({ name: 'clerk', tools: { search: { schema, execute } } });
    const after = await run(team, { script });
    return run(team, { after, script: { clerk: ['Done.'] }, approve: () => ({ resume: 'Later' }) }, null);
  },
  'a workflow': ({ run, forbid }) => {
    const inputSchema = z.object({ text: z.string() });
    const publish = toolOf('publish', {
      schema: inputSchema,
      outputSchema: z.any(),
      execute: forbid('the stubbed tool'),
    });
    const workflow = createWorkflow({ id: 'press', inputSchema: z.object({ prompt: z.string() }) })
      .agent(agentOf({ name: 'writer', brain: forbid('the model') }), undefined, { id: 'draft' })
      .then(createStep(publish))
      .commit();
    return run(registered(workflow), { script: { writer: ['Otters.'] }, tools: { publish: () => 'stub' } });
  },
};
