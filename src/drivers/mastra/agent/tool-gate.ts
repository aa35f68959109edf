import { scopes } from '../../../session/scope.ts';
import type { Session } from '../../../session/session.ts';
import { shared } from '../../../support/shared.ts';
import { printName } from '../../../trace/print.ts';
import { checkRealTool } from '../../kit/tool-call.ts';
import { MASTRA } from '../private-api.ts';
import { isOwnTool } from '../shape.ts';
import { runCall } from '../tool-body.ts';
import type { LoopOptions, Tool, ToolContext, Tools } from '../types.ts';
import { Invocation } from './invocation.ts';

/** The tool with which an agent writes to its own working memory. */
export const MEMORY_TOOL = 'updateWorkingMemory';

/** Each `execute` that leads through a gate. */
const gated = shared('mastra-gated-tools', () => new WeakSet<object>());

export function isProviderTool({ type }: Pick<Tool, 'type'>): boolean {
  return type?.startsWith('provider') === true;
}

/** Gates the copies that Mastra has built of an agent's tools, below the app's own `beforeToolCall`. */
export function gateTools(session: Session, tools: Tools): Tools {
  for (const [name, tool] of Object.entries(tools)) {
    if (!tool || isProviderTool(tool)) continue;
    MASTRA.require(tool, 'validateInput');
    // A tool that the app runs has no body for its stub to replace.
    if (session.stubs.get(name)) tool.execute ??= () => undefined;
  }
  for (const [name, tool] of Object.entries(tools)) if (tool?.execute) tool.execute = gate(name, tool);
  return tools;
}

/** Notes tools whose `execute` is the app's hooks around a gate. */
export function noteGated(tools: Tools): Tools {
  for (const tool of Object.values(tools)) if (tool?.execute) gated.add(tool.execute);
  return tools;
}

/** A processor's tools, with a gate on each that has none. One from `createTool` is gated where it is watched. */
export function withGates(tools: Tools): Tools {
  const withGate = (name: string, tool: Tool | undefined): Tool | undefined =>
    tool?.execute && !gated.has(tool.execute) && !isOwnTool(tool) ? { ...tool, execute: gate(name, tool) } : tool;
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, withGate(name, tool)]));
}

/** Stops the run before its loop starts, if a tool could run past its gate. */
export function checkGated({ session, name }: Invocation, { tools = {}, _internal = {} }: LoopOptions): void {
  const all = Object.values(tools);
  if (all.some((tool) => tool?.execute && !gated.has(tool.execute))) MASTRA.missing('wrapToolsWithHooks');
  if (
    _internal.backgroundTaskManager &&
    (_internal.agentBackgroundConfig || all.some((tool) => tool?.backgroundConfig))
  )
    session.refuse(
      `${printName(name)} may run tools as background tasks, which a run cannot follow. It did not start. Turn \`backgroundTasks\` off in tests.`,
    );
}

function gate(name: string, tool: Tool): NonNullable<Tool['execute']> {
  const body = (tool.execute as NonNullable<Tool['execute']>).bind(tool);
  const execute = async (input: unknown, context?: ToolContext): Promise<unknown> => {
    const frame = scopes.getStore()?.frame;
    // Within a call there is no frame, so a processor's wrapper around a gated tool is still one call.
    if (!Invocation.is(frame) || context?.toolCallId === undefined) return body(input, context);
    const call = frame.calls.claim(context.toolCallId, name, input);
    const { data, error } = tool.validateInput?.(input) ?? { data: input };
    if (error) {
      call.reject('invalid input', error.message);
      return error;
    }
    // A workflow's steps are the app's own code, so unlike a sub-agent it needs an entry in `realTools`.
    if (call.span.wrapper && !frame.calls.wrappers.get(String(tool.id))) {
      frame.session.recorder.noteToolAlias(name.replace(/^workflow-/, ''), name);
      if (!call.stub) checkRealTool(frame.session, name, call.agent);
    }
    // Mastra adds random ids to a sub-agent's input.
    if (!call.span.wrapper) call.setInput(data);
    return runCall(call, data, context, () => body(input, context), name === MEMORY_TOOL);
  };
  gated.add(execute);
  return execute;
}
