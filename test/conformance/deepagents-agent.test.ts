import { deepAgentsAgent } from './frameworks/deepagents-agent.ts';
import { conformance } from './suite.ts';

conformance(deepAgentsAgent);
