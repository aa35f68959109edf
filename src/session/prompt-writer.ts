import type { Message, PromptLog } from '../trace/types.ts';
import { getOrAdd } from '../trace/values.ts';

/** Builds a `PromptLog`, which grows only by what a prompt adds to those before it. */
export class PromptWriter {
  readonly log: PromptLog = { texts: [], messages: [] };
  readonly #texts = new Map<string, number>();
  readonly #messages = new Map<string, number>();
  /** The indexes of the last history, with which the next one mostly begins. */
  readonly #last: number[] = [];

  text(text: string): number {
    return getOrAdd(this.#texts, text, () => this.log.texts.push(text) - 1);
  }

  /** Returns the index of the last message. */
  history(messages: readonly Message[]): number | undefined {
    const last = this.#last;
    let kept = 0;
    while (kept < last.length && kept < messages.length && this.#isAt(last[kept] as number, messages[kept] as Message))
      kept++;
    last.length = kept;
    for (const message of messages.slice(kept)) last.push(this.#add(last.at(-1), message));
    return last.at(-1);
  }

  #isAt(index: number, { role, content }: Message): boolean {
    const known = this.log.messages[index] as PromptLog['messages'][number];
    return known.role === role && this.log.texts[known.text] === content;
  }

  #add(previous: number | undefined, { role, content }: Message): number {
    const text = this.text(content);
    const message = previous === undefined ? { role, text } : { previous, role, text };
    return getOrAdd(this.#messages, `${previous} ${role} ${text}`, () => this.log.messages.push(message) - 1);
  }
}
