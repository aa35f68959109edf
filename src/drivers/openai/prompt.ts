import type { PromptMessage, PromptPart } from '../kit/prompt.ts';
import { fileOfPart, portableParts, resultOfPart } from '../kit/prompt-parts.ts';
import { OPENAI_AGENTS } from './private-api.ts';

/** A message of a test's prompt, as the framework's items. */
export function itemsOf(message: PromptMessage): object[] {
  const { role, content } = message;
  if (role !== 'assistant' && typeof content === 'string') return [{ role, content }];
  const parts = portableParts(message, OPENAI_AGENTS.name);
  return role === 'user' ? [{ role, content: parts.map(contentOf) }] : parts.map(itemOf);
}

function contentOf(part: PromptPart): object {
  if (part.type !== 'image' && part.type !== 'file')
    return { type: 'input_text', text: 'text' in part ? part.text : '' };
  const { url, mediaType, bytes } = fileOfPart(part);
  if (part.type === 'image' || mediaType.startsWith('image')) return { type: 'input_image', image: url };
  return bytes
    ? { type: 'input_file', file: url, filename: part.filename ?? 'file' }
    : { type: 'input_file', file: { url } };
}

function itemOf(part: PromptPart): object {
  const status = 'completed';
  if ('text' in part) return { role: 'assistant', status, content: [{ type: 'output_text', text: part.text }] };
  const { toolCallId: callId, toolName: name } = part as Extract<PromptPart, { toolName: string }>;
  const call = { callId, name, status };
  return part.type === 'tool-result'
    ? { type: 'function_call_result', ...call, output: { type: 'text', text: resultOfPart(part).text } }
    : { type: 'function_call', ...call, arguments: JSON.stringify('input' in part ? part.input : {}) };
}
