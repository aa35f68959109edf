export { sdkAgentDriver } from './ai-sdk/driver.ts';
export { deepAgentsDriver } from './deepagents/driver.ts';
export { functionDriver } from './function/driver.ts';
export { graphDriver } from './langchain/driver.ts';
export { openAiDriver } from './openai/driver.ts';
export { plainDriver } from './plain/driver.ts';
