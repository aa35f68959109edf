import { isObject } from '../../../trace/values.ts';
import type { Tool } from './types.ts';

/** The tools that a provider defines and the app runs. ai 6 does not tell them from those that the provider runs. */
const RUN_BY_APP =
  /^(anthropic\.(bash|computer|memory|text_editor)_|openai\.(apply_patch|computer|custom|local_shell)$)/;

export function isHosted(tool: Tool | undefined): boolean {
  // ai 5 says `provider-defined`.
  if (!tool?.type?.startsWith('provider') || tool.execute) return false;
  const { id = '', args = {} } = tool;
  // These two run where their settings say.
  if (id === 'openai.shell') return isObject(args.environment) && String(args.environment.type).startsWith('container');
  if (id === 'openai.tool_search') return args.execution !== 'client';
  return tool.isProviderExecuted ?? !RUN_BY_APP.test(id);
}

export function isToolSearch(tool: Tool | undefined): boolean {
  return tool !== undefined && Symbol.for('vercel.ai.toolSearch') in tool;
}
