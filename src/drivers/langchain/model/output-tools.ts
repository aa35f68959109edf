import type { Schema } from '@cfworker/json-schema';
import { required } from '../../../support/required.ts';
import type { Fields } from '../../../trace/values.ts';
import { isObject, jsonIn } from '../../../trace/values.ts';
import type { NodeContext } from '../graph/node-context.ts';
import type { CallOptions } from '../types.ts';

/** Whether the call asks for structured output. The option is known by its value too, in case its name changes. */
export function wantsOutput(options: CallOptions): boolean {
  if (options.ls_structured_output_format !== undefined) return true;
  return Object.values(options).some(
    (value) => isObject(value) && isObject(value.kwargs) && 'method' in value.kwargs && 'schema' in value,
  );
}

/**
 * The tools through which the model is to give structured output, where it is not to write it as text. `bodiless` are
 * those on offer that nothing is known to run. `marksOutput` says that the model's class would set the option above.
 */
export function outputTools(
  offered: string[],
  bodiless: string[],
  options: CallOptions,
  nodeContext: NodeContext | undefined,
  marksOutput: boolean,
): string[] {
  const isOnly = offered.length === 1;
  if (wantsOutput(options) && options.tool_choice && isOnly) return bodiless;
  if (nodeContext?.bindsTools && options.tool_choice) return bodiless;
  // `toolStrategy` numbers its tools, and the base class's `withStructuredOutput` binds `extract` alone.
  const isDefault = isOnly && (!marksOutput || wantsOutput(options) || Boolean(options.tool_choice));
  return bodiless.filter((name) => /^extract-\d+$/.test(name) || (name === 'extract' && isDefault));
}

/** The first of `names` whose schema takes this output. If none does, the framework is to refuse it. */
export function outputToolFor(json: string, names: string[], schemas: Record<string, Fields>): string | undefined {
  // Few teams need the validator, so it loads here and not with the first run.
  const { Validator }: typeof import('@cfworker/json-schema') = required()('@cfworker/json-schema');
  // The validator writes into the schema.
  const fits = (name: string): boolean =>
    name in schemas && new Validator(JSON.parse(JSON.stringify(schemas[name])) as Schema).validate(jsonIn(json)).valid;
  return names.find(fits) ?? names[0];
}
