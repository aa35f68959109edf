import { at, isObject } from '../../../trace/values.ts';
import type { NodeContext } from '../graph/node-context.ts';
import type { CallOptions, ChatModel, Classes } from '../types.ts';
import { ownTools } from './available-calls.ts';

const jsonSchemas = new WeakMap<object, unknown>();

/** What a model is asked, with JSON Schema in the place of any zod schema. A test's own model gets its tools as they are. */
export function requestOf(
  model: ChatModel,
  options: CallOptions,
  nodeContext: NodeContext | undefined,
  { toJsonSchema }: Classes,
): object {
  const asJson = (schema: unknown): unknown => {
    if (!isObject(schema) || !toJsonSchema) return undefined;
    if (!jsonSchemas.has(schema)) jsonSchemas.set(schema, toJsonSchema(schema));
    return jsonSchemas.get(schema);
  };
  const tools = (options.tools ?? [...ownTools(model), ...(nodeContext?.tools ?? [])]).map((tool) =>
    isObject(tool) && 'schema' in tool ? { name: tool.name, parameters: asJson(tool.schema) } : tool,
  );
  const output = asJson(at(options, 'ls_structured_output_format.schema'));
  return {
    ...(model.invocationParams?.(options) as object),
    ...options,
    tools,
    ...(output !== undefined && { responseFormat: { schema: output } }),
  };
}
