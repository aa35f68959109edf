import { closureOf } from '../../../patches/inspector.ts';
import { isObject } from '../../../trace/values.ts';
import type { Tool } from '../types.ts';

const NAMES = /^(write_todos|ls|glob|grep|(read|write|edit|delete)_file|delete)$/;
const verdicts = new WeakMap<Tool, boolean>();
const commandMakers = new WeakMap<Tool, boolean>();

/**
 * Whether a tool is the framework's own, and touches only the graph's state. A name proves nothing: deepagents' file
 * tools reach the disk with another backend, and only their closure says which they have.
 */
export function isInMemory(tool: Tool): boolean {
  if (!NAMES.test(tool.name) || typeof tool.func !== 'function') return false;
  if (!verdicts.has(tool)) {
    const { func: body } = closureOf(tool.func);
    const source = typeof body === 'function' ? String(body) : '';
    const isFileTool = source.includes('resolveBackend(') && isStateBackend(closureOf(body as object).backend);
    verdicts.set(tool, isFileTool || source.includes('Updated todo list to'));
  }
  return verdicts.get(tool) === true;
}

/** A backend is an instance, or a function that makes one. */
function isStateBackend(backend: unknown): boolean {
  if (isObject(backend)) return backend.constructor.name === 'StateBackend';
  return /^\(?\w*\)? ?=> ?new [\w$.]*\bStateBackend\(\w*\)$/.test(String(backend));
}

/** Whether a tool's body shows that it hands off. A tool named `transfer_to_savings` may as well move money. */
export function makesCommand(tool: Tool): boolean {
  if (!commandMakers.has(tool)) {
    const body = typeof tool.func === 'function' ? (closureOf(tool.func).func ?? tool.func) : '';
    commandMakers.set(tool, /\bCommand\b/.test(String(body)));
  }
  return commandMakers.get(tool) === true;
}
