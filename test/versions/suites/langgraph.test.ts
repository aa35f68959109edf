import { handBuiltGraph, reactAgent } from '../../conformance/frameworks/langgraph.ts';
import { conformance } from '../../conformance/suite.ts';

conformance(reactAgent);
conformance(handBuiltGraph);
