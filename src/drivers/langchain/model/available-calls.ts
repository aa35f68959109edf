import type { AvailableCalls } from '../../../script/types.ts';
import { agentsNamed } from '../../../trace/names.ts';
import { type Fields, isObject } from '../../../trace/values.ts';
import type { NodeContext } from '../graph/node-context.ts';
import { promisedTarget, subAgentsOf } from '../graph/shape.ts';
import type { CallOptions, ChatModel, Tool } from '../types.ts';

/** Tools that a provider defines, and that the app has to run. */
const RUN_BY_APP = /^(bash|text_editor|computer|memory|shell|local_shell|apply_patch|namespace)(_|$)/;

/** The agent that a tool leads to, if it looks like a transfer tool and that agent exists. */
export function peerOf(name: string, tools: Tool[], peers: string[]): string | undefined {
  const promised = promisedTarget(
    name,
    tools.find((tool) => tool.name === name),
  );
  return promised === undefined ? undefined : agentsNamed(promised, peers)[0];
}

/** A provider's model gets its tools in the call's options, in that provider's format. A test's own model may not. */
export function offeredTools(model: ChatModel, options: CallOptions, nodeContext: NodeContext | undefined): string[] {
  if (options.tools) return options.tools.flatMap(namesIn);
  if (model.lc_serializable && !nodeContext?.bindsTools) return [];
  return [...new Set([...ownTools(model), ...(nodeContext?.tools ?? [])].flatMap(namesIn))];
}

/** The tools that the model was seen to get, and whose calls would come to the app. */
export function boundTools(model: ChatModel, options: CallOptions): string[] {
  return (options.tools ?? ownTools(model)).filter((tool) => !isProviderTool(tool)).flatMap(namesIn);
}

/** The tools that run at the provider. */
export function hostedTools(model: ChatModel, options: CallOptions, nodeContext: NodeContext | undefined): string[] {
  return (options.tools ?? ownTools(model))
    .filter((tool) => isProviderTool(tool) && !RUN_BY_APP.test(String((tool as Fields).type)))
    .flatMap(namesIn)
    .filter((name) => !nodeContext?.tools.some((tool) => tool.name === name));
}

/** Whether the model was given this tool as a LangChain tool. A provider's model keeps only schemas. */
export function hasBody(name: string, model: ChatModel, options: CallOptions): boolean {
  return (options.tools ?? ownTools(model)).some((tool) => isObject(tool) && tool.name === name && 'invoke' in tool);
}

export function modelIdOf({ model, modelName }: ChatModel): string | undefined {
  return [model, modelName].find((id) => typeof id === 'string')?.replace(/^models\//, '');
}

export function ownTools(model: ChatModel): unknown[] {
  return 'tools' in model && Array.isArray(model.tools) ? model.tools : [];
}

/** A provider's own tool has a type of its own, or on Gemini a key of its own and no name. */
function isProviderTool(tool: unknown): boolean {
  if (!isObject(tool)) return false;
  if (tool.type !== undefined) return tool.type !== 'function' && tool.type !== 'custom';
  return !(tool.name ?? tool.function ?? tool.toolSpec ?? tool.functionDeclarations);
}

export function namesIn(tool: unknown): string[] {
  if (!isObject(tool)) return [];
  if (Array.isArray(tool.functionDeclarations)) return tool.functionDeclarations.flatMap(namesIn);
  const inner = tool.function ?? tool.custom ?? tool.toolSpec;
  if (inner) return namesIn(inner);
  // A hosted MCP server may list the tools that the model can call on it.
  const listed = tool.type === 'mcp' && Array.isArray(tool.allowed_tools) ? tool.allowed_tools.map(String) : [];
  return (tool.name ?? tool.type) ? [String(tool.name ?? tool.type), ...listed] : Object.keys(tool);
}

export function availableCalls(tools: string[], nodeContext: NodeContext | undefined): AvailableCalls {
  const { tools: known = [], peers = [] } = nodeContext ?? {};
  const task = (to: string, description: string) => ({ name: 'task', input: { description, subagent_type: to } });
  const subAgents = tools.includes('task') ? subAgentsOf(known.find(({ name }) => name === 'task')) : undefined;
  const available: AvailableCalls = {
    tools,
    handoffs: new Map(),
    delegates: new Map(subAgents?.map((to) => [to, (description) => task(to, description)])),
    missingDelegate: subAgents && task,
    missingHandoff(to) {
      const [peer] = agentsNamed(to, peers);
      const why =
        peer &&
        'because none of its tools is named transfer_to_ that node. An edge or a Command needs no turn, and any other tool is called with { tool }.';
      return { name: `transfer_to_${peer ?? to}`, input: {}, why };
    },
  };
  for (const name of tools) {
    const to = peerOf(name, known, peers);
    if (to !== undefined) available.handoffs.set(to, { name, input: {} });
  }
  return available;
}
