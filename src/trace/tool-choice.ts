import type { ToolChoice } from './types.ts';
import { isObject } from './values.ts';

const MODES = new Map<string, ToolChoice>([
  ['auto', 'auto'],
  ['validated', 'auto'],
  ['none', 'none'],
  ['required', 'required'],
  ['any', 'required'],
]);

/** A step's tool choice, as any framework or provider spells it. */
export function toolChoiceFrom(given: unknown): ToolChoice {
  if (typeof given === 'string') return MODES.get(given) ?? { type: 'tool', toolName: given };
  if (!isObject(given)) return 'auto';
  const toolName = given.toolName ?? given.name;
  if (typeof toolName === 'string') return { type: 'tool', toolName };
  return toolChoiceFrom(
    given.function ?? given.custom ?? given.allowed_tools ?? given.tool ?? given.mode ?? given.type,
  );
}
