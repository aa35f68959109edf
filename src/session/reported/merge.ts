import { callsOf } from '../../trace/events.ts';
import { agentKey } from '../../trace/names.ts';
import type { Activation, AgentMessage, CallSpan } from '../../trace/types.ts';
import type { SentMessage } from './reports.ts';

/**
 * Adds to `primary` what only `secondary` says of the same agents, so that nothing counts twice. Returns the
 * activations of agents that `primary` does not know.
 */
export function mergeActivations(primary: Activation[], secondary: Activation[]): Activation[] {
  const unknown: Activation[] = [];
  const counts = new Map<string, number>();
  const matched = new Set<CallSpan>();
  for (const activation of secondary) {
    const key = agentKey(activation.agent);
    const exact = primary.filter(({ agent }) => agent === activation.agent);
    // A framework rewrites the name that the system knows its agent by.
    const same =
      exact.length > 0 ? exact : primary.filter(({ agent, reported }) => !reported && agentKey(agent) === key);
    const index = counts.get(activation.agent) ?? 0;
    counts.set(activation.agent, index + 1);
    const twin = same[index] ?? same.at(-1);
    if (!twin) {
      unknown.push(activation);
      continue;
    }
    if (twin.reported && 'input' in activation && !('input' in twin)) twin.input = activation.input;
    if (twin.reported && 'answer' in activation && !('answer' in twin)) twin.answer = activation.answer;
    const known = same.flatMap(callsOf);
    for (const call of callsOf(activation)) {
      const sameCall = known.find((other) => other.name === call.name && !matched.has(other));
      // A call that only `secondary` lists has no known time, so it spans its activation.
      const kept = sameCall ?? Object.assign(call, { start: twin.start, end: twin.end });
      if (!sameCall) twin.work.unshift(kept);
      if ('input' in call && !('input' in kept)) kept.input = call.input;
      matched.add(kept);
    }
  }
  return unknown;
}

/** A message that is in both lists counts once, with its time from the first and its type from either. */
export function mergeMessages(sent: SentMessage[], listed: AgentMessage[]): SentMessage[] {
  const merged = sent.map((entry) => ({ ...entry }));
  const unmatched = [...merged];
  for (const message of listed) {
    const index = unmatched.findIndex(
      ({ message: { from, to, content } }) => from === message.from && to === message.to && content === message.content,
    );
    const [twin] = index < 0 ? [] : unmatched.splice(index, 1);
    if (twin) twin.message = { ...message, ...twin.message };
    else merged.push({ message });
  }
  return merged;
}
