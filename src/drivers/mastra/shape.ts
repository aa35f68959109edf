import { isObject } from '../../trace/values.ts';
import type { Agent, Entry, Step, Tool, Tools, Workflow } from './types.ts';

export function isAgent(value: unknown): value is Agent {
  return isObject(value) && value.component === 'AGENT' && typeof value.generate === 'function';
}

export function isWorkflow(value: unknown): value is Workflow {
  return isObject(value) && value.component === 'WORKFLOW' && typeof value.createRun === 'function';
}

/** Whether `createTool` made this tool. An agent also takes those of the AI SDK. */
export function isFromCreateTool(tool: Tool): boolean {
  return Symbol.for('mastra.core.tool.Tool') in tool;
}

/** The name under which a model sees the tool with this key. */
export function toolName(key: string): string {
  const name = key.replace(/[^\w-]/g, '_');
  return (/^[a-z_]/i.test(name) ? name : `_${name}`).slice(0, 63);
}

export function namedTools(tools: Tools): [name: string, tool: Tool][] {
  return Object.entries(tools).flatMap(([key, tool]) => (tool ? [[toolName(key), tool]] : []));
}

/** The steps of one entry in a workflow's graph, each of which is an agent in the trace. Mappings and sleeps are none. */
export function stepsOf(entry: Entry): { name: string; entry: Entry }[] {
  if (entry.steps) return entry.steps.flatMap(stepsOf);
  if (entry.type === 'loop' || entry.type === 'foreach') return stepsOf(entry.step as Entry);
  if (entry.type === 'mapping' || entry.type.startsWith('sleep')) return [];
  return [{ name: entry.agentId ?? (entry.step as Step | undefined)?.id ?? String(entry.id), entry }];
}
