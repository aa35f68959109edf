import { checkOptions, REDACTION } from '../input/check.ts';
import { UsageError } from '../input/usage-error.ts';
import type { Run } from '../run/result.ts';
import type { AnyTeam } from '../run/team.ts';
import { eventsOf, isContinuation } from '../trace/events.ts';
import { overlapping } from '../trace/order.ts';
import { ENDINGS } from '../trace/outline.ts';
import { mask, print, type Redaction, shorten } from '../trace/print.ts';
import { traceOf } from '../trace/read.ts';
import { Secrets } from '../trace/redaction.ts';
import type { Activation, Branch, CallSpan, StepSpan, Trace } from '../trace/types.ts';
import { readTeam } from './describe.ts';
import type { TeamGraph } from './graph.ts';

const MAX_LABEL = 60;

/**
 * A Mermaid flowchart of a team, or a sequence diagram of a run.
 *
 * @example
 * console.log(toMermaid(await run(team, 'Write about otters'), { redact: ['password'] }));
 */
export function toMermaid(teamOrRun: AnyTeam | Run<unknown, unknown>, options?: { redact?: Redaction }): string {
  checkOptions(options, { redact: REDACTION }, 'toMermaid()');
  const trace = traceOf(teamOrRun);
  if (trace) {
    const { rules } = new Secrets(trace, options?.redact ?? [], (teamOrRun as Run).context);
    return new Sequence(trace, rules).lines.join('\n');
  }
  const { graph } = readTeam(teamOrRun, 'toMermaid()');
  if (graph.agents.length === 0) throw new UsageError(`toMermaid(): ${graph.hidden.join(' ')} Pass a run of it.`);
  return flowchart(graph);
}

/** What Mermaid, its Markdown or its HTML could read as syntax. */
const NAME_SYNTAX = /[^\p{L}\p{N} ,…_]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=direction) |^ $/gu;
/** A message is no Markdown, so it keeps its punctuation. It may begin with the option `wrap:`. */
const MESSAGE_SYNTAX = /[^\p{L}\p{N} ,…_.?!'"=/(){}[\]:]|(?<=^|wrap):|:(?! )|^ $/gu;

function escaped(text: string, syntax: RegExp): string {
  const oneLine = shorten(text.replace(/\s+/g, ' ').trim(), MAX_LABEL) || ' ';
  return oneLine.replace(syntax, (character) => `#${character.codePointAt(0)};`);
}

const label = (name: string): string => escaped(name, NAME_SYNTAX);
const message = (text: string): string => escaped(text, MESSAGE_SYNTAX);

function flowchart({ agents, tools, handoffs, delegations }: TeamGraph): string {
  const id = (agent: string): string => `a${agents.indexOf(agent)}`;
  const lines = [
    ...agents.map((agent) => `${id(agent)}["${label(agent)}"]`),
    ...handoffs.map(({ from, to }) => `${id(from)} --> ${id(to)}`),
    ...delegations.map(({ from, to }) => `${id(from)} -. delegates .-> ${id(to)}`),
    ...tools
      .filter(({ builtIn }) => !builtIn)
      .map(({ agent, name }, index) => `${id(agent)} --- t${index}(["${label(name)}"])`),
  ];
  return ['flowchart LR', ...lines].join('\n  ');
}

class Sequence {
  readonly lines = ['sequenceDiagram', '  actor user as User'];
  readonly #agents: string[];
  readonly #activations: Map<number, Activation>;
  readonly #redact: Redaction;
  #depth = 1;

  constructor(trace: Trace, redact: Redaction) {
    const activations = eventsOf(trace).agents.map(({ activation }) => activation);
    this.#agents = [...new Set(activations.map(({ agent }) => agent))];
    this.#activations = new Map(activations.map((activation) => [activation.id, activation]));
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
      const isFollowed = [...this.#activations.values()].some(({ arrivals }) =>
        arrivals.some(({ from }) => from === activation.id),
      );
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
