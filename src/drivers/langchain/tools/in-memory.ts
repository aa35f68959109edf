import { closureOf } from '../../../patches/inspector.ts';
import { isObject } from '../../../trace/values.ts';
import { DEEPAGENTS } from '../private-api.ts';
import type { Tool } from '../types.ts';

const NAMES = /^(write_todos|ls|glob|grep|(read|write|edit|delete)_file|delete)$/;

/**
 * Whether a tool is the framework's own, and touches only the graph's state. A name proves nothing: deepagents' file
 * tools reach the disk with another backend, and only their closure says which they have.
 */
export function isInMemory(tool: Tool): boolean {
  if (!NAMES.test(tool.name) || typeof tool.func !== 'function') return false;
  const { func: body } = closureOf(tool.func);
  if (typeof body !== 'function') return false;
  if (String(body).includes('Updated todo list to')) return true;
  if (!isStateBackend(closureOf(body).backend)) return false;
  // Older releases call it `getBackend`.
  if (/\b(resolve|get)Backend\(/.test(String(body))) return true;
  return DEEPAGENTS.isUntested && DEEPAGENTS.missing('resolveBackend');
}

/**
 * A backend is an instance, or a function that makes one, as the default is. `StateBackend.isInstance` would not do: it
 * says no to that function, and yes to a subclass that writes to the disk.
 */
function isStateBackend(backend: unknown): boolean {
  if (isObject(backend)) return backend.constructor.name === 'StateBackend';
  return /^\(?\w*\)? ?=> ?new [\w$.]*\bStateBackend\(\w*\)$/.test(String(backend));
}

/** Whether a tool's body shows that it hands off. A tool named `transfer_to_savings` may as well move money. */
export function makesCommand(tool: Tool): boolean {
  return typeof tool.func === 'function' && /\bCommand\b/.test(String(closureOf(tool.func).func ?? tool.func));
}
