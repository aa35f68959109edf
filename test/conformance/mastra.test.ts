import { mastra } from './frameworks/mastra.ts';
import { conformance } from './suite.ts';

conformance(mastra);
