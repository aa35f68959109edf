import { asText } from './print.ts';
import type { Message } from './types.ts';
import { isObject } from './values.ts';

const ROLES: Record<string, Message['role']> = {
  system: 'system',
  developer: 'system',
  assistant: 'assistant',
  ai: 'assistant',
  model: 'assistant',
  tool: 'tool',
  function: 'function',
};

/** A message's role, as any framework or provider spells it. */
export function roleFrom(role: unknown): Message['role'] {
  return ROLES[String(role)] ?? 'user';
}

/** The words of a message whose content is a string or a list of parts, without its calls and results. */
export function spokenText(content: unknown): string {
  return Array.isArray(content) ? content.map(wordsOf).join('') : asText(content ?? '');
}

/** What a model reads in a message's content, in the form of any framework or provider. */
export function promptText(content: unknown, separator = '\n'): string {
  if (!Array.isArray(content)) return asText(content ?? '');
  return content.map(partText).filter(Boolean).join(separator);
}

export function callText(name: unknown, input: unknown): string {
  return `${name}(${asText(input)})`;
}

function wordsOf(part: unknown): string {
  const words = isObject(part) ? (part.text ?? part.refusal) : part;
  return typeof words === 'string' ? words : '';
}

function partText(part: unknown): string {
  if (!isObject(part)) return wordsOf(part);
  if (part.type === 'tool-call') return callText(part.toolName, part.input);
  if (part.type === 'tool-result' && isObject(part.output)) return asText(part.output.value ?? part.output.reason);
  return wordsOf(part) || promptText(part.content);
}

export function withInstructions(instructions: unknown, messages: Message[]): Message[] {
  return instructions ? [{ role: 'system', content: promptText(instructions) }, ...messages] : messages;
}

/** An MCP server reports a tool's failure as an ordinary result with `isError`. */
export function mcpErrorIn(result: unknown): string | undefined {
  if (!isObject(result) || result.isError !== true || !Array.isArray(result.content)) return undefined;
  return promptText(result.content) || 'The tool reported an error';
}
