import { SchemaValidator } from '../../../script/validator.ts';
import { type Fields, isObject, jsonIn } from '../../../trace/values.ts';
import type { CallOptions } from '../types.ts';

/** Whether the call asks for structured output. The option is known by its value too, in case its name changes. */
export function wantsOutput(options: CallOptions): boolean {
  if (options.ls_structured_output_format !== undefined) return true;
  return Object.values(options).some(
    (value) => isObject(value) && isObject(value.kwargs) && 'method' in value.kwargs && 'schema' in value,
  );
}

/**
 * The tools on offer through which the model may have to give structured output. `isAgent` says that the framework
 * bound them, and `marksOutput` that the model's class would set the option above.
 */
export function outputTools(offered: string[], options: CallOptions, isAgent: boolean, marksOutput: boolean): string[] {
  const isOnly = offered.length === 1;
  if (options.tool_choice && (isAgent || (isOnly && wantsOutput(options)))) return offered;
  // `toolStrategy` numbers its tools, and the base class's `withStructuredOutput` binds `extract` alone.
  const isDefault = isOnly && (!marksOutput || wantsOutput(options) || Boolean(options.tool_choice));
  return offered.filter((name) => /^extract-\d+$/.test(name) || (name === 'extract' && isDefault));
}

/** The first of `names` whose schema takes this output. If none does, the framework is to refuse it. */
export function outputToolFor(json: string, names: string[], schemas: Record<string, Fields>): string | undefined {
  const fits = (name: string): boolean =>
    name in schemas && new SchemaValidator(schemas[name] as Fields).allows(jsonIn(json));
  return names.find(fits) ?? names[0];
}
