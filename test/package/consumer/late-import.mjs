// A process of its own, since a framework is imported for the first time only once.
import { run } from 'agent-matchers';
import { ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';

const ask = async () => {
  const agents = await import('@openai/agents');
  return (await agents.run(new agents.Agent({ name: 'late' }), 'Go')).finalOutput;
};
const inTool = new ToolLoopAgent({ model: 'a/b', tools: { ask: tool({ inputSchema: z.object({}), execute: ask }) } });
const [team, script] =
  process.argv[2] === 'tool' ? [inTool, { agent: [{ tool: 'ask' }, 'Done.'] }] : [ask, { late: ['Done.'] }];
console.log(await run(team, 'Go', { script }).then(({ text }) => text, String));
