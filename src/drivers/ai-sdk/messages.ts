import { asText } from '../../trace/print.ts';
import type { Message, Tokens } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';
import type { Instructions, ModelMessage, Part, StartEvent, Usage } from './types.ts';

export function messagesOf({ prompt, messages }: StartEvent): Message[] {
  const given = messages ?? prompt ?? [];
  if (typeof given === 'string') return [{ role: 'user', content: given }];
  return given.map((message) => ({ role: message.role, content: contentOf(message) }));
}

export function instructionsText(instructions: Instructions): string | undefined {
  return typeof instructions === 'object' ? [instructions].flat().map(contentOf).join('\n') : instructions;
}

function contentOf({ content }: ModelMessage): string {
  if (typeof content === 'string') return content;
  if (content.length === 1) return partText(content[0] as Part) ?? '';
  const texts = content.map(partText).filter((text) => text !== undefined);
  return texts.join('\n');
}

function partText(part: Part): string | undefined {
  if (part.type === 'tool-call') return `${part.toolName}(${asText(part.input)})`;
  if (part.type === 'tool-result' && isObject(part.output)) return asText(part.output.value ?? part.output.reason);
  return part.text;
}

/** Half a count would pass a budget that the whole one breaks, so it counts as none. */
export function tokensIn(usage: Usage | undefined): Tokens | undefined {
  const [prompt, completion] = [usage?.inputTokens, usage?.outputTokens].map((count) =>
    typeof count === 'object' ? count.total : count,
  );
  return Number.isFinite(prompt) && Number.isFinite(completion)
    ? ({ prompt, completion, total: Number(prompt) + Number(completion) } as Tokens)
    : undefined;
}
