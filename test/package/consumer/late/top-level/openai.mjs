import * as first from '@openai/agents';
import agents from '../agents.cjs';

await agents.openai.build(first)();
