import { deepAgentsAgent } from '../../conformance/frameworks/deepagents-agent.ts';
import { call, commonCases, schema } from './common.ts';

export const cases = {
  ...commonCases(deepAgentsAgent),
  'a repaired call': ({ run }) => {
    const replies = [{ tool: 'search', input: { q: 1 } }, '{"q":"a"}', call('search'), 'Done.'];
    const tools = { search: { schema, execute: () => 'found' } };
    return run(deepAgentsAgent.build({ name: 'clerk', brain: () => replies.shift(), tools }));
  },
};
