import { scopes } from '../../../session/scope.ts';
import { shared } from '../../../support/shared.ts';
import { messageOf } from '../../../trace/capture.ts';
import { printName } from '../../../trace/print.ts';
import { checkRealTool } from '../../kit/tool-call.ts';
import type { Installer } from '../installer.ts';
import { validatorOf } from '../older-tools.ts';
import { MASTRA } from '../private-api.ts';
import { isFromCreateTool, namedTools } from '../shape.ts';
import { runCall } from '../tool-body.ts';
import { watchTool } from '../tool-objects.ts';
import type { LoopOptions, Tool, ToolContext, Tools } from '../types.ts';
import { Invocation } from './invocation.ts';

/** The tool with which an agent writes to its own working memory. */
export const MEMORY_TOOL = 'updateWorkingMemory';

/** Each `execute` that leads through a gate. */
const gated = shared('mastra-gated-tools', () => new WeakSet<object>());

export function isProviderTool({ type }: Pick<Tool, 'type'>): boolean {
  return type?.startsWith('provider') === true;
}

export function hookTools(installer: Installer, processorRunner: object): void {
  const { prototype } = installer.agentClass;
  installer.hook(prototype, 'listTools', async ({ session }, proceed, args) => {
    const tools = (await proceed(...args)) as Tools;
    for (const [name, tool] of namedTools(tools)) watchTool(installer.check(), session, name, tool);
    return tools;
  });

  // This gets the copies that Mastra has built of an agent's tools, so their gates are below the app's `beforeToolCall`.
  // Releases without such hooks pass the copies to `formatTools` last.
  const method = 'wrapToolsWithHooks' in prototype ? 'wrapToolsWithHooks' : 'formatTools';
  installer.hook(prototype, method, ({ session }, proceed, args) => {
    for (const [name, tool] of Object.entries(args[0] as Tools)) {
      if (tool && !isProviderTool(tool)) {
        if (tool.execute) tool.validateInput ??= validatorOf(installer.check(), name, tool.execute);
        // A tool that the app runs has no body for its stub to replace.
        if (session.stubs.get(name)) tool.execute ??= () => undefined;
      }
      if (tool?.execute) tool.execute = gate(name, tool);
    }
    const wrapped = proceed(...args) as Tools;
    for (const tool of Object.values(wrapped)) if (tool?.execute) gated.add(tool.execute);
    return wrapped;
  });

  // A processor may add tools to a step. `watchTool` gates those from `createTool`, and any other is replaced by a copy.
  installer.hook(processorRunner, 'runProcessInputStep', async ({ session, frame }, proceed, args) => {
    const step = (await proceed(...args)) as { tools?: Tools };
    if (!Invocation.is(frame) || !step.tools) return step;
    const tools = { ...step.tools };
    for (const [name, tool] of Object.entries(tools)) {
      if (tool) watchTool(installer.check(), session, name, tool);
      if (tool?.execute && !gated.has(tool.execute) && !isFromCreateTool(tool))
        tools[name] = { ...tool, execute: gate(name, tool) };
    }
    frame.calls.tools = tools;
    return Object.entries(step.tools).every(([name, tool]) => tools[name] === tool) ? step : { ...step, tools };
  });
}

/** Stops the run before its loop starts, if a tool could run past its gate. */
export function checkGated({ session, name }: Invocation, { tools = {}, _internal = {} }: LoopOptions): void {
  const all = Object.values(tools);
  if (all.some((tool) => tool?.execute && !gated.has(tool.execute))) MASTRA.missing('wrapToolsWithHooks');
  const hasBackgroundTools = _internal.agentBackgroundConfig || all.some((tool) => tool?.backgroundConfig);
  if (_internal.backgroundTaskManager && hasBackgroundTools)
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
    const { data, error } = (await tool.validateInput?.(input)) ?? { data: input };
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
    return runCall(call, data, context, () => body(input, context), name === MEMORY_TOOL).catch((error: unknown) => {
      // Before 1.5 a body's error is its result, and a stub's throw would end the loop.
      if (call.isReplaced && MASTRA.isBefore('1.5'))
        return { message: messageOf(error), code: 'TOOL_EXECUTION_FAILED' };
      throw error;
    });
  };
  gated.add(execute);
  return execute;
}
