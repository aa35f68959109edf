import { closureOf } from '../../patches/inspector.ts';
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
  return Symbol.for('mastra.core.tool.Tool') in tool || tool.constructor?.name === 'Tool';
}

/** The agent or the tool from which a step is made. Older releases keep it only in the step's closure. */
export function memberOf(step: Step): { agent?: Agent; tool?: Tool } {
  const isMade = step.component === 'AGENT' || step.component === 'TOOL' || !('component' in step);
  const member = step.__agentRef ?? step.__toolRef ?? (isMade && step.execute && closureOf(step.execute).params);
  if (isAgent(member)) return { agent: member };
  return isObject(member) && (step.__toolRef || isFromCreateTool(member)) ? { tool: member } : {};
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
  // In older releases a loop holds a step in place of an entry, and a mapping is a step.
  const step = entry.step as Step | undefined;
  if (step && !step.execute) return stepsOf(entry.step as Entry);
  if (entry.type === 'mapping' || entry.type.startsWith('sleep') || /^mapping_[\da-f-]{36}$/.test(step?.id ?? ''))
    return [];
  return [{ name: entry.agentId ?? step?.id ?? String(entry.id), entry }];
}
