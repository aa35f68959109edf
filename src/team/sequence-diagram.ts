import { eventsOf, isContinuation, withGuardrails } from '../trace/events.ts';
import { mask, type Redaction } from '../trace/masking.ts';
import { overlapping } from '../trace/order.ts';
import { ENDINGS } from '../trace/outline.ts';
import { print } from '../trace/print.ts';
import type { Activation, Branch, CallSpan, StepSpan, Trace } from '../trace/types.ts';
import { label, message } from './mermaid-text.ts';

/** A run as the lines of a Mermaid sequence diagram. */
export class SequenceDiagram {
  readonly lines = ['sequenceDiagram', '  actor user as User'];
  readonly #agents: string[];
  readonly #activations: Map<number, Activation>;
  /** The ids of the activations that handed off. */
  readonly #followed: Set<number>;
  readonly #redact: Redaction;
  #depth = 1;

  constructor(trace: Trace, redact: Redaction) {
    const activations = eventsOf(trace).agents.map(({ activation }) => activation);
    this.#agents = [...new Set(activations.map(({ agent }) => agent))];
    this.#activations = new Map(activations.map((activation) => [activation.id, activation]));
    this.#followed = new Set(activations.flatMap(({ arrivals }) => arrivals.map(({ from }) => from)));
    this.#redact = redact;
    for (const agent of this.#agents) this.#add(`participant ${this.#id(agent)} as ${label(agent)}`);
    this.#branches(trace.branches, 'user');
    if (trace.status !== 'completed') this.#add(`Note over user: ${message(`The run ${ENDINGS[trace.status]}`)}`);
  }

  #id(agent: string): string {
    return `a${this.#agents.indexOf(agent)}`;
  }

  #add(line: string): void {
    this.lines.push('  '.repeat(this.#depth) + line);
  }

  #text(value: unknown): string {
    return typeof value === 'string' ? mask(value, this.#redact) : print(value, this.#redact);
  }

  #together<Item>(items: Item[], write: (item: Item) => void): void {
    for (const [index, item] of items.entries()) {
      if (items.length > 1) this.#add(index === 0 ? 'par' : 'and');
      this.#depth += items.length > 1 ? 1 : 0;
      write(item);
      this.#depth -= items.length > 1 ? 1 : 0;
    }
    if (items.length > 1) this.#add('end');
  }

  #branches(branches: Branch[], caller: string): void {
    for (const group of overlapping(branches)) this.#together(group, (branch) => this.#branch(branch, caller));
  }

  #branch(branch: Branch, caller: string): void {
    for (const [index, activation] of branch.activations.entries()) {
      const id = this.#id(activation.agent);
      if (index === 0 && !isContinuation(branch))
        this.#add(`${caller}->>${id}: ${message(this.#text(activation.input ?? 'starts'))}`);
      for (const { from, via } of activation.arrivals) {
        this.#add(
          `${this.#id(this.#activations.get(from)?.agent ?? activation.agent)}->>${id}: handoff${via === 'code' ? ' by code' : ''}`,
        );
      }
      for (const group of overlapping(activation.work)) this.#together(group, (item) => this.#work(item, id));
      const isFollowed = this.#followed.has(activation.id);
      const answer = 'answer' in activation ? message(this.#text(activation.answer)) : undefined;
      if (answer) this.#add(isFollowed ? `Note over ${id}: ${answer}` : `${id}-->>${caller}: ${answer}`);
      if (activation.error)
        this.#add(`${id}--x${caller}: ${message(`failed: ${this.#text(activation.error.message)}`)}`);
    }
  }

  #work(item: StepSpan | CallSpan | Branch, id: string): void {
    if (item.kind === 'branch') this.#branch(item, id);
    else if (item.kind === 'step')
      this.#together(
        item.requests.filter((request) => request.kind === 'call'),
        (call) => this.#work(call, id),
      );
    else if (item.guardrails)
      for (const part of withGuardrails(item))
        this.#work(part === item ? { ...item, guardrails: undefined } : part, id);
    else {
      const ending = item.status === 'ok' ? '' : `${item.status}: `;
      if (!item.wrapper || item.branches.length === 0)
        this.#add(
          `${id}->>${id}: ${message(`${ending}${item.name}(${'input' in item ? this.#text(item.input) : ''})`)}`,
        );
      this.#branches(item.branches, id);
    }
  }
}
