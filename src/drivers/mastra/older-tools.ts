// What stands in for the members with which newer releases validate a tool's input.
import { closureOf } from '../../patches/inspector.ts';
import { isObject } from '../../trace/values.ts';
import { MASTRA } from './private-api.ts';
import { isFromCreateTool } from './shape.ts';
import type { Framework, Tool, Validation } from './types.ts';

/** Validates as Mastra does. Where it exports no function for that, a tool of our own takes the input. */
export async function validate(framework: Framework, schema: unknown, input: unknown, id: string): Promise<Validation> {
  const { validateToolInput, createTool } = framework;
  if (validateToolInput) return validateToolInput(schema as never, input, id);
  const tool = createTool({ id, description: id, inputSchema: schema as never, execute: async (data) => ({ data }) });
  const result = (await (tool as Tool).execute?.(input)) as object;
  return ('data' in result ? result : { error: result }) as Validation;
}

/** Gives `validateInput` for an agent's copy of a tool, whose `execute` alone knows the app's tool and its schema. */
export function validatorOf(framework: Framework, name: string, execute: object): NonNullable<Tool['validateInput']> {
  return async (input) => {
    const { tool, processedSchema, inputValidationSchema } = closureOf(execute);
    if (!isObject(tool)) return MASTRA.missing('validateInput');
    const schema = tool.inputSchema ?? tool.parameters;
    const first = await validate(framework, processedSchema ?? inputValidationSchema ?? schema, input, name);
    // In these releases the app's tool validates once more.
    const isTwice = !first.error && !framework.validateToolInput && isFromCreateTool(tool);
    return isTwice ? validate(framework, schema, first.data, name) : first;
  };
}
