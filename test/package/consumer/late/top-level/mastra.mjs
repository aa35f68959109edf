import * as second from '@mastra/core/agent';
import * as first from '@mastra/core/tools';
import agents from '../agents.cjs';

await agents.mastra.build(first, second)();
