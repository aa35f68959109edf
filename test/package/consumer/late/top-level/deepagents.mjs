import * as second from '@ai-sdk/openai';
import * as first from '@deepagents/agent';
import agents from '../agents.cjs';

await agents.deepagents.build(first, second)();
