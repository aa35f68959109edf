import { ReadableStream } from 'node:stream/web';
import { endingOf } from '../../../http/formats/gateway.ts';
import { jsonIn } from '../../../trace/values.ts';
import type { Answer, AnswerPart } from '../scripted-answer.ts';
import type { ModelResult, StreamPart } from './types.ts';

/** The script's reply, as `doGenerate` or `doStream` of that specification returns it. */
export function scriptedResult(
  answer: Answer,
  isStream: boolean,
  specification: string | undefined,
  isSmoothed: boolean,
): ModelResult {
  const content = answer.parts.flatMap(contentOf);
  const ending = endingOf(answer.callsApp, answer.tokens, specification);
  if (!isStream) return { content, ...ending, warnings: [] };

  const parts = content.flatMap((part, index) =>
    part.type === 'text' ? textParts(part.text as string, `text_${index}`, isSmoothed) : part,
  );
  const last = answer.error ? { type: 'error', error: answer.error } : { type: 'finish', ...ending };
  return { stream: ReadableStream.from([{ type: 'stream-start', warnings: [] }, ...parts, last]) };
}

function contentOf(part: AnswerPart): StreamPart[] {
  if (typeof part === 'string') return [{ type: 'text', text: part }];
  const about = { toolCallId: part.id, toolName: part.name };
  const call = { type: 'tool-call', ...about, input: JSON.stringify(part.input) };
  if (!part.result) return [call];
  const { output, error } = part.result;
  return [
    { ...call, providerExecuted: true },
    { type: 'tool-result', ...about, result: error ?? output, isError: error !== undefined },
  ];
}

/**
 * `swarm` cannot be told not to smooth its stream, and sleeps after each word that it finds followed by a space. So
 * there the words come with their space in front, and with metadata, across which the smoother does not join them.
 */
function textParts(text: string, id: string, isSmoothed: boolean): StreamPart[] {
  const deltas = isSmoothed
    ? text.split(/(?<=\S)(?=\s)/).map((delta) => ({ type: 'text-delta', id, delta, providerMetadata: {} }))
    : [{ type: 'text-delta', id, delta: text }];
  return [{ type: 'text-start', id }, ...deltas, { type: 'text-end', id }];
}

/** For an array or a choice, the AI SDK asks the model for an object around the value. A script may give either. */
export function wrappedOutput(json: string, kind: string | undefined): string {
  const value = jsonIn(json);
  if (kind === 'array' && Array.isArray(value)) return JSON.stringify({ elements: value });
  return kind === 'choice' && typeof value === 'string' ? JSON.stringify({ result: value }) : json;
}
