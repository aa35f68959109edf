import { copyContext } from '../../../session/context.ts';
import { UsageError } from '../../../support/usage-error.ts';
import { printName, printNames } from '../../../trace/print.ts';
import type { Fields } from '../../../trace/values.ts';
import { type Conversation, isConversation } from '../../kit/prompt.ts';
import type { Workflow } from '../types.ts';

interface Start {
  inputData: unknown;
  initialState?: Fields;
}

/** How a workflow starts from `run()`'s second argument. */
export function startOptions(workflow: Workflow, input: Conversation | { state: Fields }): Start {
  return isConversation(input) ? fromPrompt(workflow, input) : fromState(workflow, copyContext(input.state) as Fields);
}

/** A prompt is the whole input, or its `prompt`, or its only field. */
function fromPrompt({ id, inputSchema }: Workflow, prompt: Conversation): Start {
  const fields = fieldsOf(inputSchema);
  const [only, other] = fields ?? [];
  if (!fields) return { inputData: prompt };
  if (fields.includes('prompt')) return { inputData: { prompt } };
  if (only !== undefined && other === undefined) return { inputData: { [only]: prompt } };
  throw new UsageError(
    `The input of ${printName(id)} has no one field for a prompt. Give it as run(workflow, { state: { ${fields.join(', ')} } }).`,
  );
}

/** Mastra keeps a workflow's input apart from its state. Each field goes to whichever schema declares it. */
function fromState({ id, inputSchema, stateSchema }: Workflow, given: Fields): Start {
  const [inputs, kept = []] = [fieldsOf(inputSchema), fieldsOf(stateSchema)];
  const stranger = inputs && Object.keys(given).find((key) => !inputs.includes(key) && !kept.includes(key));
  if (stranger !== undefined)
    throw new UsageError(
      `state.${stranger} is in neither the input nor the state of ${printName(id)}. Their fields: ${printNames(new Set([...(inputs ?? []), ...kept]))}.`,
    );
  const only = (keys: string[]): Fields =>
    Object.fromEntries(Object.entries(given).filter(([key]) => keys.includes(key)));
  return { inputData: inputs ? only(inputs) : given, initialState: only(kept) };
}

/** The fields that a schema lists, or `undefined` if it is no object's, or has no JSON Schema. */
function fieldsOf(schema: Workflow['stateSchema']): string[] | undefined {
  try {
    const { properties } = schema?.['~standard'].jsonSchema.input({ target: 'draft-07' }) ?? {};
    return properties ? Object.keys(properties) : undefined;
  } catch {
    const shape: unknown = Reflect.get(Object(schema), 'shape');
    return shape ? Object.keys(shape) : undefined;
  }
}
