import { schemasOf } from '../../../script/schemas.ts';
import type { AvailableCalls } from '../../../script/types.ts';
import { agentsNamed } from '../../../trace/names.ts';
import { toolChoiceFrom } from '../../../trace/tool-choice.ts';
import { at, type Fields, getOrAdd, isObject } from '../../../trace/values.ts';
import type { NodeContext } from '../graph/graph-run.ts';
import { peerOf, subAgentsOf } from '../graph/shape.ts';
import type { CallOptions, ChatModel, Classes } from '../types.ts';
import { outputToolFor, outputTools, wantsOutput } from './output-tools.ts';

/** Tools that a provider defines, and that the app has to run. */
const RUN_BY_APP = /^(bash|text_editor|computer|memory|shell|local_shell|apply_patch|namespace)(_|$)/;

const jsonSchemas = new WeakMap<object, unknown>();

/** What one model call offers and asks for. Each list holds names of tools. */
export interface Offer {
  available: AvailableCalls;
  /** Those that the model was seen to get, and whose calls would come to the app. */
  bound: string[];
  /** The LangChain tools of the model and of its graph. A provider's model keeps only schemas. */
  withBody: string[];
  /** Those through which the model is to give structured output. */
  outputs: string[];
  wantsOutput: boolean;
}

export function offerTo(model: ChatModel, options: CallOptions, classes: Classes, node?: NodeContext): Offer {
  const { tools: graphTools = [], bindsTools = false } = node ?? {};
  // A provider's model gets its tools in the call's options, in that provider's format. A test's own model may not.
  const offered = options.tools ?? options.functions;
  const given = offered ?? ('tools' in model && Array.isArray(model.tools) ? model.tools : []);
  const possible = offered ?? [...given, ...graphTools];
  const guessed = model.lc_serializable && !bindsTools ? [] : possible;
  const tools = offered?.flatMap(namesIn) ?? [...new Set(guessed.flatMap(namesIn))];
  const hosted = given
    .filter((tool) => isProviderTool(tool) && !RUN_BY_APP.test(String((tool as Fields).type)))
    .flatMap(namesIn)
    .filter((name) => !graphTools.some((tool) => tool.name === name));
  const withBody = [...given.filter((tool) => isObject(tool) && 'invoke' in tool), ...graphTools].map(
    ({ name }) => name,
  );
  const marksOutput = model.withStructuredOutput !== classes.BaseChatModel.prototype.withStructuredOutput;
  const runsNowhere = (name: string): boolean => !withBody.includes(name) && !hosted.includes(name);
  const outputs = outputTools(tools, options, bindsTools, marksOutput).filter(runsNowhere);
  const available: AvailableCalls = {
    tools,
    hosted,
    ...routesAmong(tools, node),
    forbidsCalls: toolChoiceFrom(options.tool_choice) === 'none',
    outputTool: outputs[0],
    outputToolFor: outputs.length > 1 ? (json) => outputToolFor(json, outputs, schemasOf(available)) : undefined,
    request: () => requestOf(model, options, possible, classes),
  };
  const bound = given.filter((tool) => !isProviderTool(tool)).flatMap(namesIn);
  return { available, bound, withBody, outputs, wantsOutput: wantsOutput(options) };
}

/** The handoffs and delegations that a script can make through these tools. */
function routesAmong(tools: string[], node: NodeContext | undefined): Omit<AvailableCalls, 'tools'> {
  const { tools: known = [], peers = [] } = node ?? {};
  const task = (to: string, description: string) => ({ name: 'task', input: { description, subagent_type: to } });
  const subAgents = tools.includes('task') ? subAgentsOf(known.find(({ name }) => name === 'task')) : undefined;
  const handoffs: AvailableCalls['handoffs'] = new Map();
  for (const name of tools) {
    const to = peerOf(name, known, peers);
    if (to !== undefined) handoffs.set(to, { name, input: {} });
  }
  return {
    handoffs,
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
}

/** What a model is asked, with JSON Schema in the place of any zod schema. A test's own model gets its tools as they are. */
function requestOf(model: ChatModel, options: CallOptions, given: unknown[], classes: Classes): object {
  const asJson = (schema: unknown): unknown => {
    if (!isObject(schema) || !classes.convertToOpenAIFunction) return undefined;
    if (!('_def' in schema || '_zod' in schema || '~standard' in schema)) return schema;
    // Early releases of 0.3 export no other converter.
    return getOrAdd(jsonSchemas, schema, () => classes.convertToOpenAIFunction({ name: '', schema }).parameters);
  };
  const tools = given.map((tool) =>
    isObject(tool) && 'schema' in tool
      ? { name: tool.name, description: tool.description, parameters: asJson(tool.schema) }
      : tool,
  );
  const schema = asJson(at(options, 'ls_structured_output_format.schema'));
  const format = schema !== undefined && { responseFormat: { schema } };
  return { ...(model.invocationParams?.(options) as object), ...options, tools, ...format };
}

/** A tool that a provider defines has a special `type`, or on Gemini a special key and no name. */
function isProviderTool(tool: unknown): boolean {
  if (!isObject(tool)) return false;
  if (tool.type !== undefined) return tool.type !== 'function' && tool.type !== 'custom';
  return !(tool.name ?? tool.function ?? tool.toolSpec ?? tool.functionDeclarations);
}

function namesIn(tool: unknown): string[] {
  if (!isObject(tool)) return [];
  if (Array.isArray(tool.functionDeclarations)) return tool.functionDeclarations.flatMap(namesIn);
  const inner = tool.function ?? tool.custom ?? tool.toolSpec;
  if (inner) return namesIn(inner);
  // A hosted MCP server may list the tools that the model can call on it.
  const listed = tool.type === 'mcp' && Array.isArray(tool.allowed_tools) ? tool.allowed_tools.map(String) : [];
  return (tool.name ?? tool.type) ? [String(tool.name ?? tool.type), ...listed] : Object.keys(tool);
}
