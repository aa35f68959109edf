import { types } from 'node:util';
import { check, type Rule, rule } from '../../src/support/check.ts';
import { UsageError } from '../../src/support/usage-error.ts';
import { type Events, eventsOf } from '../../src/trace/events.ts';
import { excerpt } from '../../src/trace/excerpt.ts';
import { agentKey, agentsNamed, misspelt, UNNAMED } from '../../src/trace/names.ts';
import { brief, printName, printNames } from '../../src/trace/print.ts';
import type { Activation, Trace } from '../../src/trace/types.ts';
import { knownAgents, knownTools } from '../../src/trace/views.ts';
import { type Comparer, isAsymmetric } from './compare.ts';

export interface NameTest {
  label: string;
  test(name: string): boolean;
}

export const NAME: Rule = rule(
  'a name, a RegExp or an asymmetric matcher',
  (value) => (typeof value === 'string' && value !== '') || types.isRegExp(value) || isAsymmetric(value),
);

const NAMING_ADVICE = "Pass `agents` to run(), as in `agents: { billing: 'a part of its instructions' }`.";

const ANYONE: NameTest = { label: 'any agent', test: () => true };

/** The run that a matcher judges, and the questions that it must refuse because no answer would be true. */
export class Subject {
  readonly trace: Trace;
  readonly events: Events;
  readonly comparer: Comparer;
  #agents: Set<string> | undefined;
  #tools: Set<string> | undefined;
  #unsure: Events['steps'] | undefined;
  #unseen: Activation[] | undefined;
  /** A trajectory may name one tool thousands of times. */
  readonly #toolTests = new Map<string, NameTest>();

  constructor(trace: Trace, comparer: Comparer) {
    this.trace = trace;
    this.events = eventsOf(trace);
    this.comparer = comparer;
  }

  get knownAgents(): Set<string> {
    this.#agents ??= knownAgents(this.trace);
    return this.#agents;
  }

  /** The turns of a conversation. */
  get turns(): Subject[] | undefined {
    return this.trace.turns?.map((turn) => new Subject(turn, this.comparer));
  }

  requirePrompts(): void {
    if (this.trace.lacksPrompts)
      throw this.unanswerable(
        'A saved conversation keeps its prompts only as a whole. Ask that, or save this turn by itself.',
      );
  }

  get knownTools(): Set<string> {
    this.#tools ??= knownTools(this.trace);
    return this.#tools;
  }

  /** The activations in which code without a driver called a model, and may have run agents of any name. */
  get #unseenAgents(): Activation[] {
    this.#unseen ??= this.events.agents
      .map(({ activation }) => activation)
      // One request within a graph's node is that node's own.
      .filter(({ agent, work }) => work.filter((item) => 'raw' in item).length > (agent === UNNAMED ? 0 : 1));
    return this.#unseen;
  }

  /** Whether an agent of this name may have run out of our sight. One that a driver knows has not. */
  mayHide(pattern: unknown): boolean {
    const isBlind = (this.#unseenAgents.length > 0 && !this.trace.tracesLoops) || this.trace.unobserved !== undefined;
    return isBlind && (typeof pattern !== 'string' || agentKey(pattern) === UNNAMED);
  }

  /** Whether control or a task may have passed to such an agent out of our sight, which takes a second model call. */
  mayHidePassingTo(pattern: unknown): boolean {
    return this.mayHide(pattern) && (this.events.steps.length > 1 || this.trace.unobserved !== undefined);
  }

  /** `question` is a clause such as "whether billing ran". */
  unseenAgentsError(question: string): UsageError {
    const { unobserved } = this.trace;
    if (unobserved) return this.unanswerable(`It is unknown ${question}. ${unobserved}`);
    const advice = this.trace.tracesLoops ? 'Name that agent in `agents`.' : NAMING_ADVICE;
    return this.unanswerable(
      `Code that no driver sees called a model, through a raw client or another framework. Its agents have no names here, so it is unknown ${question}. ${advice}`,
      this.#unseenAgents,
    );
  }

  /** What to add to an error on calls that the app ran out of our sight. */
  get loopAdvice(): string {
    if (this.trace.tracesLoops) return ' No later request carried a result for a tool on offer.';
    return ' To trace a hand-written loop from its requests, pass `agents: {}` to run().';
  }

  /** The error for a count of delegations that agents of unknown origin could change, if there are such agents. */
  possibleDelegation(from: NameTest, to: NameTest): UsageError | undefined {
    const event = this.events.agents.find(
      ({ branch, activation }) =>
        branch.possibleCallers?.some(from.test) && activation === branch.activations[0] && to.test(activation.agent),
    );
    return (
      event &&
      this.unanswerable(
        `${printName(event.activation.agent)} ran while a call of ${printNames(event.branch.possibleCallers ?? [])} awaited its result. ` +
          "That call's input does not hold its task, and no result holds its answer, so it is unknown whether this was a delegation.",
        [event.activation],
      )
    );
  }

  /** For an option, which may be left out. */
  agentOrAny(pattern: unknown): NameTest {
    return pattern === undefined ? ANYONE : this.agent(pattern);
  }

  agent(pattern: unknown): NameTest {
    check(pattern, NAME, 'The agent');
    if (typeof pattern !== 'string') return this.#byPattern(pattern);
    const [meant, other] = agentsNamed(pattern, this.knownAgents);
    if (other !== undefined) {
      throw new UsageError(
        `${brief(pattern)} could mean any of ${printNames(agentsNamed(pattern, this.knownAgents))}. Use the exact name.`,
      );
    }
    if (meant === undefined) this.#checkSpelling('agent', pattern, misspelt(pattern, this.knownAgents, agentKey));
    if (meant === undefined) this.requireObserved('agents');
    if (meant === undefined && this.#unseenAgents.length > 0)
      throw this.unseenAgentsError(`whether ${printName(pattern)} ran`);
    return { label: printName(meant ?? pattern), test: (name) => name === meant };
  }

  /** Where a team declares its handoffs, no other name could ever receive one. */
  handoffTarget(pattern: unknown): NameTest {
    const target = this.agent(pattern);
    if (typeof pattern !== 'string' || !this.trace.team.declaresHandoffs || [...this.knownAgents].some(target.test))
      return target;
    throw this.unanswerable(
      `The team has no agent named ${target.label}, so nothing can hand off to it. Its agents: ${printNames(this.knownAgents)}.`,
    );
  }

  tool(pattern: unknown): NameTest {
    check(pattern, NAME, 'The tool');
    if (typeof pattern !== 'string') return this.#byPattern(pattern);
    const known = this.#toolTests.get(pattern);
    if (known) return known;
    if (!this.knownTools.has(pattern))
      this.#checkSpelling(
        'tool',
        pattern,
        new Map(this.trace.toolAliases).get(pattern) ?? misspelt(pattern, this.knownTools),
      );
    const test: NameTest = { label: printName(pattern), test: (name) => name === pattern };
    this.#toolTests.set(pattern, test);
    return test;
  }

  /** The agent that `tool` transfers to, if it names a transfer tool. */
  transferTarget(tool: unknown): string | undefined {
    if (typeof tool !== 'string' || this.knownTools.has(tool)) return undefined;
    const requested = this.events.transfers.find(({ transfer }) => transfer.tool === tool);
    if (requested) return requested.transfer.to;
    return /^transfer_(?:back_)?to_(.+)$/.exec(tool)?.[1];
  }

  requireAgents(): void {
    if (this.events.agents.length > 0 || (this.trace.isWhole && !this.trace.unobserved)) return;
    const advice =
      this.trace.status === 'completed'
        ? 'A function must call agents of a supported framework. A plain system must use `config.callbacks`, or return `agents` or `traces`.'
        : 'It ended before any agent started.';
    throw this.unanswerable(`The run reported no agent, so nothing is known of its agents or tools. ${advice}`);
  }

  /** Throws if a model was called out of our sight. `what` is a plural, such as "tool calls". */
  requireObserved(what: string): void {
    const { unobserved } = this.trace;
    if (unobserved) throw this.unanswerable(`Not all ${what} were observed. ${unobserved}`);
  }

  /** Throws if code that no driver sees may have run such a tool, though the trace lists no call to it. */
  requireCalls(tool: (name: string) => boolean, agent: NameTest): void {
    this.#unsure ??= this.events.steps.filter(({ step }) => step.possibleCalls);
    for (const { agent: by, step } of this.#unsure) {
      const names = agent.test(by) ? (step.possibleCalls ?? []).filter(tool) : [];
      if (names.length === 0) continue;
      throw this.unanswerable(
        `It is unknown whether ${printName(by)} ran ${printNames(names)}: code that no driver sees forced that call, ` +
          'as it would for structured output, or got a reply that could not be read.' +
          (this.trace.tracesLoops ? '' : this.loopAdvice),
        [step],
      );
    }
  }

  /** `what` is a plural, such as "steps". */
  requireModelCalls(agent: NameTest, what: string): void {
    this.requireObserved(what);
    this.requireAgents();
    const blind = this.events.agents
      .map(({ activation }) => activation)
      .filter((other) => other.reported && agent.test(other.agent));
    if (blind.length === 0) return;
    const names = printNames(blind.map((other) => other.agent));
    throw this.unanswerable(
      `The ${what} of ${names} were not observed: a plain system does not report its model calls.`,
      blind,
    );
  }

  unanswerable(text: string, marks: readonly object[] = []): UsageError {
    return new UsageError(`${text}\n\n${excerpt(this.trace, marks)}`);
  }

  #byPattern(pattern: unknown): NameTest {
    return { label: brief(pattern), test: (name) => this.comparer.matches(pattern, name) };
  }

  #checkSpelling(kind: string, name: string, near: string | undefined): void {
    if (near === undefined) return;
    throw new UsageError(
      `There is no ${kind} named ${printName(name)}: did you mean ${printName(near)}? If the name is right, pass it as a RegExp.`,
    );
  }
}
