import { promptText } from '../../trace/message-text.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { Message, Tokens } from '../../trace/types.ts';
import type { Instructions, StartEvent, Usage } from './types.ts';

export function messagesOf({ prompt, messages }: StartEvent): Message[] {
  const given = messages ?? prompt ?? [];
  if (typeof given === 'string') return [{ role: 'user', content: given }];
  return given.map((message) => ({ role: message.role, content: promptText(message.content) }));
}

export function instructionsText(instructions: Instructions): string | undefined {
  return typeof instructions === 'object'
    ? [instructions]
        .flat()
        .map(({ content }) => promptText(content))
        .join('\n')
    : instructions;
}

export function tokensIn(usage: Usage | undefined): Tokens | undefined {
  const [prompt, completion] = [usage?.inputTokens, usage?.outputTokens].map((count) =>
    typeof count === 'object' ? count.total : count,
  );
  return tokensFrom(prompt, completion);
}
