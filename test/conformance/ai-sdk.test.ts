import { aiSdk } from './frameworks/ai-sdk.ts';
import { conformance } from './suite.ts';

conformance(aiSdk);
