import { withInstructions } from '../trace/message-text.ts';
import { fileDigest, textsIn } from '../trace/sent-text.ts';
import type { Message, StepSpan } from '../trace/types.ts';
import type { PromptWriter } from './prompt-writer.ts';

/** Records what one step's model is sent. */
export class StepPrompt {
  /** Instructions first. */
  messages: Message[] = [];
  readonly #span: StepSpan;
  readonly #log: PromptWriter;
  #middleware: 'none' | 'holding' | 'passed' = 'none';

  constructor(span: StepSpan, log: PromptWriter, instructions: string | undefined, messages: Message[]) {
    this.#span = span;
    this.#log = log;
    this.#set(instructions, messages);
  }

  /** Whether middleware has the prompt, and has called no model with it. */
  get isHeld(): boolean {
    return this.#middleware === 'holding';
  }

  /** The prompt goes to middleware, which may change it or call no model at all. So nothing counts as sent yet. */
  hold(): void {
    if (this.#middleware !== 'none') return;
    this.#middleware = 'holding';
    this.messages = [];
    for (const key of ['instructions', 'lastMessage', 'alsoSent', 'files'] as const) delete this.#span[key];
  }

  /** Middleware calls its model with these. Those of a later call count as sent too. */
  pass(messages: Message[]): void {
    if (this.isHeld) this.#set(undefined, messages);
    else this.add(messages);
    this.#middleware = 'passed';
  }

  /** Records every text in `sent` that the messages lack: the framework's own messages, options or a request's body. */
  add(sent: unknown): void {
    const span = this.#span;
    if (Array.isArray(sent) && sent.length === 0) return;
    const files: string[] = [];
    const texts = textsIn(sent, (file) => file && files.push(fileDigest(file)));
    if (files.length > 0) span.files = [...new Set([...(span.files ?? []), ...files])];
    if (texts.length === 0) return;
    const known = new Set(this.messages.map(({ content }) => content));
    const others = texts.filter(({ content }) => !known.has(content));
    const last = others.length > 0 ? this.#log.history(others) : undefined;
    if (last !== undefined && !span.alsoSent?.includes(last)) span.alsoSent = [...(span.alsoSent ?? []), last];
  }

  #set(instructions: string | undefined, messages: Message[]): void {
    this.messages = withInstructions(instructions, messages);
    if (instructions) this.#span.instructions = this.#log.text(instructions);
    if (messages.length > 0) this.#span.lastMessage = this.#log.history(messages);
  }
}
