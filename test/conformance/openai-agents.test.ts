import { openAiAgents } from './frameworks/openai-agents.ts';
import { conformance } from './suite.ts';

conformance(openAiAgents);
