import { deepAgent, langChainAgent, swarm } from '../../conformance/frameworks/langchain.ts';
import { conformance } from '../../conformance/suite.ts';

const middleware = { dropsCallsBesideDenial: true };
const agent = { ...middleware, throwsForUnknownTools: true };

conformance({
  ...deepAgent,
  ...agent,
  throwsForInvalidInput: true,
  wrapsErrors: /Error in middleware \\"\w+\\": /g,
  // Its middleware throws for a structured response.
  lacksOutput: true,
});
conformance({ ...langChainAgent, ...agent });
conformance({ ...swarm, ...middleware });
