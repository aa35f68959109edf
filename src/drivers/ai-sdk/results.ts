import type { GenerateTextResult, StreamTextResult, ToolSet } from 'ai';
import type { Session } from '../../session/session.ts';
import { at, isObject } from '../../trace/values.ts';
import type { Outcome } from '../kit/driver.ts';
import { drainChunks } from '../kit/streams.ts';

type SdkResult = GenerateTextResult<ToolSet, never> | StreamTextResult<ToolSet, never>;

/** Tests with `in`, because reading a stream result's properties starts to consume it. */
export function isSdkResult(value: unknown): value is SdkResult {
  return isObject(value) && 'steps' in value && 'usage' in value && 'text' in value && 'toolResults' in value;
}

/** The outcome of `generateText` or `streamText`. A stream's error is thrown, as `generateText` would. */
export async function readSdkResult(result: SdkResult, session: Session): Promise<Outcome> {
  const stream = 'fullStream' in result && result.fullStream;
  if (stream) await drainChunks(stream, session);
  const text = await result.text;
  const finishReason = await result.finishReason;
  // The SDK's own rule for whether there is an output to read. Without a schema it is the text.
  const hasOutput = finishReason === 'stop' || (finishReason !== 'tool-calls' && text !== '');
  const output: unknown = hasOutput ? await outputOf(result, text) : undefined;
  return { text, output: output === text ? undefined : output, response: result };
}

/** Before ai 6, a result keeps its output under another name, and a stream's holds only the means to parse one. */
function outputOf(result: SdkResult, text: string): unknown {
  const output: unknown = result.output;
  if (!isObject(output) || typeof output.parseOutput !== 'function') return output ?? at(result, 'resolvedOutput');
  return output.parseOutput({ text }, {});
}
