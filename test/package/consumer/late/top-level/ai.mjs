import * as first from 'ai';
import agents from '../agents.cjs';

await agents.ai.build(first)();
