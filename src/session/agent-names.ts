import { types } from 'node:util';
import { check, FUNCTION, NON_EMPTY, rule } from '../support/check.ts';
import { messageOf } from '../trace/capture.ts';
import { MERGED_AGENTS, SEVERAL_UNNAMED_AGENTS, UNNAMED_AGENT } from '../trace/gap-causes.ts';
import { UNNAMED } from '../trace/names.ts';
import { brief, printName, printNames } from '../trace/print.ts';
import { lastUserText } from '../trace/prompts.ts';
import type { Activation, Message } from '../trace/types.ts';
import { isPlainObject, isThenable } from '../trace/values.ts';
import type { AgentCall, AgentPatterns } from './options.ts';
import type { Session } from './session.ts';
import type { StepRecorder } from './step-recorder.ts';

const PATTERNS = rule(
  "an object of agent names and their patterns, such as { billing: 'You handle invoices' }",
  isPlainObject,
);
const PATTERN = rule(
  'a part of its instructions, a RegExp or a function',
  (value) => NON_EMPTY.accepts(value) || types.isRegExp(value) || FUNCTION.accepts(value),
);

export function checkAgentPatterns(patterns: AgentPatterns): void {
  check(patterns, PATTERNS, '`agents`');
  for (const [name, pattern] of Object.entries(patterns)) {
    check(name, NON_EMPTY, 'Each name in `agents`');
    check(pattern, PATTERN, `agents.${printName(name)}`);
  }
}

export function agentCallOf(messages: Message[], tools: string[], model: string | undefined): AgentCall {
  const instructions = messages.flatMap(({ role, content }) => (role === 'system' ? content : [])).join('\n');
  return { instructions, input: lastUserText(messages), tools: [...tools], model };
}

/** The names in the `agents` option that fit a model call. `describe` is called only where there is such an option. */
export function agentsFitting(session: Session, describe: () => AgentCall): string[] {
  const patterns = Object.entries(session.options.agents ?? {});
  if (patterns.length === 0) return [];
  const call = describe();
  return patterns.filter(([name, pattern]) => fits(session, name, pattern, call)).map(([name]) => name);
}

/** The name that the `agents` option gives a model call. */
export function nameFor(session: Session, describe: () => AgentCall): string | undefined {
  const names = agentsFitting(session, describe);
  if (names.length < 2) return names[0];
  return session.refuse(
    `A model call fits more than one of \`agents\`: ${printNames(names)}. Narrow their patterns. Its instructions: ${brief(describe().instructions, 400)}`,
  );
}

/**
 * Notes the gaps of a request that neither a driver nor `agents` has named. `sender` is equal for the requests that are known
 * to be one agent's. In a graph's node, the first sender is that node.
 */
export function noteUnnamedSender({ branch: { session }, activation }: StepRecorder, sender: unknown): void {
  const isInNode = activation.agent !== UNNAMED;
  const firstSenders = session.slot('unnamed-senders', () => new Map<Activation | undefined, unknown>());
  const place = isInNode ? activation : undefined;
  if (!firstSenders.has(place)) firstSenders.set(place, sender);
  if (!isInNode) session.recorder.noteGap(UNNAMED_AGENT, activation);
  if (firstSenders.get(place) !== sender)
    session.recorder.noteGap(isInNode ? MERGED_AGENTS : SEVERAL_UNNAMED_AGENTS, activation);
}

function fits(session: Session, name: string, pattern: AgentPatterns[string], call: AgentCall): boolean {
  if (typeof pattern === 'string') return call.instructions.includes(pattern);
  if (typeof pattern !== 'function') return call.instructions.search(pattern) >= 0;
  const option = `agents.${printName(name)}`;
  let verdict: unknown;
  try {
    verdict = pattern(call);
  } catch (error) {
    session.refuse(`${option} threw: ${messageOf(error)}`);
  }
  if (isThenable(verdict))
    session.refuse(`${option} returned a promise, which would always count as true. Make it synchronous.`);
  return Boolean(verdict);
}
