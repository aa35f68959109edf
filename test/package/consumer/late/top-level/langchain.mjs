import * as first from '@langchain/openai';
import * as second from 'langchain';
import agents from '../agents.cjs';

await agents.langchain.build(first, second)();
