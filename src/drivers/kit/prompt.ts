import { UsageError } from '../../support/usage-error.ts';
import type { Message, Prompt } from '../../trace/types.ts';

export function asMessages(prompt: Prompt): Message[] {
  return typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt.map((message) => ({ ...message }));
}

/** For a framework whose tool messages need the id of a call, which a prompt cannot give. */
export function chatMessages(prompt: Prompt, framework: string): Message[] {
  return asMessages(prompt).map(({ role, content }, index) => {
    if (role !== 'tool' && role !== 'function') return { role, content };
    throw new UsageError(
      `prompt[${index}] has the role "${role}", but ${framework} takes only "system", "user" and "assistant".`,
    );
  });
}
