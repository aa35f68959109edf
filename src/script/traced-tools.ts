import { shared } from '../support/shared.ts';

/** The tools that the test has put `traceTool` around. A dispatcher may be any tool. */
export const tracedTools: { names: Set<string>; hasDispatcher: boolean } = shared('traced-tools', () => ({
  names: new Set<string>(),
  hasDispatcher: false,
}));

export function isTraced(tool: string): boolean {
  return tracedTools.hasDispatcher || tracedTools.names.has(tool);
}
