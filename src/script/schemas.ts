import { isSameValue } from '../trace/print.ts';
import { asList, at, type Fields, isObject, isPlainObject, jsonIn } from '../trace/values.ts';
import { standardSchema } from './dialects.ts';
import type { AvailableCalls } from './types.ts';

// Reads the schemas and the settings of a model's request, in the form of any framework or provider.

/** The keys under which a provider nests one tool's definition, or several. */
const CONTAINERS = ['function', 'custom', 'toolSpec', 'functionDeclarations', 'function_declarations', 'tools'];
const INPUT_KEYS = [
  'inputSchema',
  'input_schema',
  'parameters',
  'parametersJsonSchema',
  'parameters_json_schema',
  'inputJsonSchema',
];
const OUTPUT_PATHS = [
  'responseFormat.schema',
  'response_format.json_schema.schema',
  'text.format.schema',
  'output_config.format.schema',
  'output_format.schema',
  'generationConfig.responseJsonSchema',
  'generationConfig.responseSchema',
  'outputType.schema',
  'additionalModelRequestFields.output_config.format.schema',
  'format',
];
const NO_SETTINGS = new Set(['tools', 'handoffs', 'messages', 'prompt', 'input', 'contents', 'schema']);

/** The JSON Schema of each tool's input. A tool whose request shows none has no entry. */
export function schemasOf({ request, tools }: AvailableCalls): Record<string, Fields> {
  const found = definitionsOf({ request });
  const schemas = new Map(found.map(([name, schema]) => [name, schema]));
  // Tools in different namespaces may share a name, and then neither's schema is sure to apply.
  for (const [name, schema] of found)
    if (schema !== schemas.get(name) && !isSameValue(schema, schemas.get(name))) schemas.delete(name);
  return Object.fromEntries([...schemas].filter(([name]) => tools.includes(name)));
}

/** The JSON Schema of the structured output that a step asks for, if it asks for any. */
export function outputSchemaOf(available: AvailableCalls): Fields | undefined {
  if (available.outputTool) return schemasOf(available)[available.outputTool] ?? {};
  const request = available.request?.();
  // Bedrock's Converse takes the schema as JSON text.
  const inText = jsonIn(String(at(request, 'outputConfig.textFormat.structure.jsonSchema.schema')));
  const schema = [...OUTPUT_PATHS.map((path) => at(request, path)), inText].find(isObject);
  const isJson =
    [at(request, 'responseFormat.type'), at(request, 'format')].includes('json') ||
    at(request, 'response_format.type') === 'json_object';
  return schema ? standardised(schema) : isJson ? { type: 'object' } : undefined;
}

/** Whether the request tells the model to make one call at a time. */
export function forbidsParallelCalls(settings: unknown, depth = 0): boolean {
  if (!isPlainObject(settings) || depth > 2) return false;
  return Object.entries(settings).some(([key, value]) =>
    typeof value === 'boolean'
      ? (value ? /^disable_?parallel/i : /^parallel_?tool_?calls$/i).test(key)
      : !NO_SETTINGS.has(key) && forbidsParallelCalls(value, depth + 1),
  );
}

type Definition = [name: string, schema: Fields, description: unknown];

export function definitionsOf({ request }: Pick<AvailableCalls, 'request'>): Definition[] {
  const given = (request?.() ?? {}) as Fields;
  return definitionsIn([given.tools, given.functions, given.handoffs, given.toolConfig]);
}

function definitionsIn(tool: unknown): Definition[] {
  if (!isObject(tool)) return [];
  const inner = Array.isArray(tool) ? tool : CONTAINERS.map((key) => tool[key]).find(isObject);
  if (inner) return asList(inner).flatMap(definitionsIn);
  const name = [tool.namespace, tool.name ?? tool.toolName].filter(Boolean).join('.');
  const schema = INPUT_KEYS.map((key) => tool[key]).find(isObject);
  return schema ? [[name, standardised(isObject(schema.json) ? schema.json : schema), tool.description]] : [];
}

/** Gemini's own dialect, which has its types in capitals, becomes JSON Schema. */
function standardised(schema: Fields): Fields {
  return typeof schema.type === 'string' && /[A-Z]/.test(schema.type) ? standardSchema(schema) : schema;
}
