// The team is an agent, and only its tool imports another framework.
import { run } from 'agent-matchers';
import { ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';
import agents from './agents.cjs';

const execute = async () => (await agents.openai.build(await import('@openai/agents'))()).finalOutput;
const team = new ToolLoopAgent({ model: 'a/b', tools: { ask: tool({ inputSchema: z.object({}), execute }) } });
const { steps } = await run(team, 'Go', { script: { agent: [{ tool: 'ask' }, 'Done.'], late: ['Done.'] } });
console.log(String(steps.map(({ agent }) => agent)));
