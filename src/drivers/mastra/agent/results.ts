import type { Session } from '../../../session/session.ts';
import { messageOf } from '../../../trace/capture.ts';
import { asText, isSameValue } from '../../../trace/print.ts';
import { at, bareError, isObject, jsonIn } from '../../../trace/values.ts';
import type { Outcome } from '../../kit/driver.ts';
import { drainChunks } from '../../kit/streams.ts';
import type { AgentResult, AgentStream } from '../types.ts';

/** Tests with `in`, because reading a stream's properties starts to consume it. */
export function isAgentResult(value: unknown): value is AgentResult | AgentStream {
  if (!isObject(value)) return false;
  // Only 0.x has `tripwireReason`.
  return 'tripwireReason' in value || ('runId' in value && ('rememberedMessages' in value || 'getFullOutput' in value));
}

/** Mastra reports a tripwire, an abort and some errors as fields of a result. */
export function failureIn(result: Partial<AgentResult>): { error: unknown } | undefined {
  const { error, finishReason, steps } = result;
  const tripwire = result.tripwire ?? (finishReason === 'tripwire' ? steps?.at(-1)?.tripwire : undefined);
  if (error) return { error };
  if (tripwire) return { error: bareError('TripWire', tripwire.reason ?? at(result, 'tripwireReason')) };
  return /^(error|abort|aborted)$/.test(String(finishReason))
    ? { error: new Error(`The agent finished with the reason "${finishReason}"`) }
    : undefined;
}

/** Why the schema refused a result's object, under the two strategies with which Mastra then goes on. */
export async function refusalOfObject(result: AgentResult, structuredOutput: unknown): Promise<string | undefined> {
  const isFallback = result.object !== undefined && result.object === at(structuredOutput, 'fallbackValue');
  if (result.usedFallbackValue ?? isFallback) return 'Mastra used the fallback value';
  if (at(structuredOutput, 'errorStrategy') !== 'warn' || result.finishReason !== 'stop') return undefined;
  // `onFinish` gets a refused object as the model wrote it, so one that differs from that has passed.
  if (result.object !== undefined && !isSameValue(result.object, jsonIn(lastText(result)))) return undefined;
  const schema = at(structuredOutput, 'schema.~standard') as { validate(value: unknown): unknown } | undefined;
  const issues = at(await schema?.validate(result.object), 'issues');
  return issues ? asText(issues) : undefined;
}

/** Where one of two suspended calls is resumed, the other announces nothing anew, and Mastra's result rejects. */
export function isSilentSuspension(error: unknown): boolean {
  return messageOf(error).endsWith('was not resolved or rejected when stream finished');
}

/** Mastra's own `text` runs the texts of all steps together. */
export function lastText({ steps }: AgentResult): string {
  return steps?.at(-1)?.text ?? '';
}

/** The outcome of `generate` or `stream`. Its history is the conversation, in the form in which Mastra stores it. */
export async function readAgentResult(given: AgentResult | AgentStream, session: Session): Promise<Outcome> {
  if ('getFullOutput' in given) await drainChunks(given.fullStream, session);
  const result = 'getFullOutput' in given ? await given.getFullOutput() : given;
  const failure = failureIn(result);
  if (failure) throw failure.error;
  const text = result.finishReason === 'suspended' ? '' : lastText(result);
  return { text, output: result.object, response: given, history: result.messages };
}
