import { deepAgent, langChainAgent, swarm } from './frameworks/langchain.ts';
import { conformance } from './suite.ts';

conformance(deepAgent);
conformance(langChainAgent);
conformance(swarm);
