import { shared } from '../../../support/shared.ts';
import { bareError, isError, isObject, isPlainObject } from '../../../trace/values.ts';
import type { Outcome } from '../../kit/driver.ts';
import { failureIn } from '../agent/results.ts';
import type { WorkflowResult, WorkflowStream } from '../types.ts';

/** What Mastra's workflows have returned. Each is a plain object, which a value of the app's could resemble. */
export const workflowResults = shared('mastra-workflow-results', () => new WeakSet<object>());

export function isWorkflowResult(value: unknown): value is WorkflowResult | WorkflowStream {
  return isObject(value) && (workflowResults.has(value) || ('workflowId' in value && 'fullStream' in value));
}

/** The outcome of `start`, `resume` or their streams. Mastra returns a failure, and this throws it. */
export async function readWorkflowResult(given: WorkflowResult | WorkflowStream): Promise<Outcome> {
  const { status, result, error, tripwire }: WorkflowResult = 'fullStream' in given ? await given.result : given;
  if (status === 'suspended' || status === 'paused') return { text: '', response: given, status: 'interrupted' };
  if (status !== 'success' && status !== 'bailed')
    throw failureIn({ error: revived(error), tripwire })?.error ?? new Error(`The workflow ended as ${status}`);
  if (typeof result === 'string') return { text: result, response: given };
  // A step that is made from an agent gives its answer as `{ text }`.
  const text = isPlainObject(result) && typeof result.text === 'string' ? result.text : '';
  const isOnlyText = text !== '' && Object.keys(result as object).length === 1;
  return { text, output: isOnlyText ? undefined : result, response: given };
}

/** Mastra gives a step's error as its JSON. */
function revived(error: unknown): unknown {
  if (!isObject(error) || isError(error)) return error;
  return Object.assign(bareError(String(error.name ?? 'Error'), String(error.message)), { cause: error.cause });
}
