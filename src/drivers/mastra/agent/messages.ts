import { promptText } from '../../../trace/message-text.ts';
import { asList, isObject } from '../../../trace/values.ts';

/** The latest user text in an agent's input, whose messages may be text, or a model's, a UI's or the storage's. */
export function taskIn(input: unknown): string {
  const last = asList(input).findLast((message) => typeof message === 'string' || Object(message).role === 'user');
  if (!isObject(last)) return typeof last === 'string' ? last : '';
  const { content, parts } = last;
  return promptText(parts ?? (isObject(content) && 'parts' in content ? content.parts : content));
}
