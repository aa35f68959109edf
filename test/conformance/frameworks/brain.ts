/**
 * The suite describes an agent as { name, tools, subAgents, handoffs, brain, output, maxSteps }, and each framework
 * builds it. A `brain` stands for the agent's own model, and gets the number of tool results in its prompt. It returns
 * text or { tool, input }, or throws. Each call costs 10 + 5 tokens.
 */
export function unreachable() {
  throw new Error('The real model was reached');
}

let lastId = 0;
export const callId = () => `own_${++lastId}`;
