import type { Session } from '../../session/session.ts';
import { asText } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import type { Outcome } from '../kit/driver.ts';
import type { RunResult } from './types.ts';

export function isRunResult(value: unknown): value is RunResult {
  return isObject(value) && 'finalOutput' in value && 'interruptions' in value && 'rawResponses' in value;
}

export async function readRunResult(result: RunResult, session: Session): Promise<Outcome> {
  if (result.toTextStream) for await (const text of result.toTextStream()) if (text) session.options.onText?.(text);
  if (result.completed) await result.completed;
  if (result.interruptions.length > 0) return { text: '', response: result };
  const { finalOutput } = result;
  return {
    text: asText(finalOutput),
    output: typeof finalOutput === 'string' ? undefined : finalOutput,
    response: result,
  };
}
