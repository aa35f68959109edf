import { Experimental_Agent, Output, stepCountIs, tool } from 'ai';
import { version } from 'ai/package.json';
import { z } from 'zod';
import { unreachable } from '../../conformance/frameworks/brain.ts';
import { conformance } from '../../conformance/suite.ts';
import { modelV2 } from './model-v2.ts';

function build({ name, tools = {}, subAgents = [], brain = unreachable, output, maxSteps = 20 }) {
  const delegates = subAgents.map((spec) => {
    const agent = build(spec);
    const execute = async ({ task }) => (await agent.generate({ prompt: task })).text;
    return [spec.name, { schema: z.object({ task: z.string() }), execute }];
  });
  const all = [...Object.entries(tools), ...delegates];
  return new Experimental_Agent({
    experimental_telemetry: { functionId: name },
    system: `You are the ${name}.`,
    model: modelV2(brain),
    tools: Object.fromEntries(all.map(([key, { schema, execute }]) => [key, tool({ inputSchema: schema, execute })])),
    stopWhen: stepCountIs(maxSteps),
    ...(output && { experimental_output: Output.object({ schema: output }) }),
  });
}

conformance({
  name: 'ai 5',
  build,
  lacksApprovals: true,
  throwsForInvalidInput: version === '5.0.0',
  throwsForUnknownTools: version === '5.0.0',
  delegate: (to, task) => ({ tool: to, input: { task } }),
  ask: async (agent, prompt) => (await agent.generate({ prompt })).text,
});
