import { UsageError } from '../support/usage-error.ts';
import { agentKey, agentsNamed, misspelt } from '../trace/names.ts';
import { printName, printNames } from '../trace/print.ts';
import { newId } from './ids.ts';
import type { AvailableCalls, RawCall, Reply, ScriptedCall } from './types.ts';

type Delegating = Extract<ScriptedCall, { delegate: string }>;

/** For an agent with tools, but no handoffs or sub-agents that we know of. */
export function toolsOnly(tools: string[]): AvailableCalls {
  return { tools, handoffs: new Map(), delegates: new Map() };
}

/** A scripted call as the model makes it. Throws if it is not on offer, unless the script expects that. */
export function makeCall(
  call: ScriptedCall,
  available: AvailableCalls,
  agent: string,
  label: string,
): Reply['calls'][0] {
  const made = { id: `call_${newId()}`, ...resolveCall(call, available, `${label}: ${printName(agent)} cannot`) };
  if ('throws' in call) return { ...made, stub: { label, throws: call.throws } };
  return 'returns' in call ? { ...made, stub: { label, returns: call.returns } } : made;
}

/** `subject` begins each message. */
function resolveCall(call: ScriptedCall, available: AvailableCalls, subject: string): RawCall {
  if (available.forbidsCalls && !call.refused)
    throw new UsageError(`${subject} make a call or hand off at this step, because its tool choice is 'none'.`);
  if ('handoff' in call) return resolveHandoff(call.handoff, call.refused, available, subject);
  if ('delegate' in call) return resolveDelegate(call, available, subject);
  if (call.refused || available.tools.includes(call.tool))
    return 'rawInput' in call
      ? { name: call.tool, input: {}, rawInput: call.rawInput }
      : { name: call.tool, input: call.input };

  const transfers = new Set([...available.handoffs.values()].map(({ name }) => name));
  const tools = available.tools.filter((name) => !transfers.has(name));
  throw new UsageError(
    `${subject} call ${printName(call.tool)}, which is not one of its tools.${guess(call.tool, tools)}\nIts tools: ${printNames(tools)}.`,
  );
}

function resolveHandoff(to: string, refused: boolean | undefined, available: AvailableCalls, subject: string): RawCall {
  const found = lookUp(to, available.handoffs, subject);
  if (found) return found;
  const missing = available.missingHandoff?.(to);
  if (missing && refused) return missing;

  const start = `${subject} hand off to ${printName(to)}`;
  if (lookUp(to, available.delegates, subject)) {
    throw new UsageError(`${start}, which is its sub-agent. Use { delegate: ${JSON.stringify(to)}, input }.`);
  }
  if (!missing)
    throw new UsageError(`${start}, because its framework has no handoffs. Call a sub-agent through its tool.`);
  const targets = [...available.handoffs.keys()];
  const why = missing.why ?? `which is not among its handoffs.${guess(to, targets, agentKey)}`;
  throw new UsageError(`${start}, ${why}\nIt can hand off to: ${printNames(targets)}.`);
}

function resolveDelegate(call: Delegating, available: AvailableCalls, subject: string): RawCall {
  const { delegate: to, input: task, refused } = call;
  const found = lookUp(to, available.delegates, subject);
  if (found) return found(task);
  if (refused) return available.missingDelegate?.(to, task) ?? { name: to, input: { input: task } };

  const start = `${subject} delegate to ${printName(to)}`;
  if (lookUp(to, available.handoffs, subject)) {
    throw new UsageError(`${start}, which is one of its handoffs. Use { handoff: ${JSON.stringify(to)} }.`);
  }
  const targets = [...available.delegates.keys()];
  throw new UsageError(
    `${start}, because none of its tools is known to lead there.${guess(to, targets, agentKey)}\n` +
      `Its sub-agents go by: ${printNames(targets)}. Where a tool hides its agent, call it with { tool, input }. ` +
      `Its tools: ${printNames(available.tools)}.`,
  );
}

function lookUp<Target>(name: string, targets: Map<string, Target>, subject: string): Target | undefined {
  const names = agentsNamed(name, targets.keys());
  if (names.length > 1)
    throw new UsageError(`${subject} tell ${printNames(names)} apart by ${JSON.stringify(name)}. Use the exact name.`);
  return names[0] === undefined ? undefined : targets.get(names[0]);
}

function guess(name: string, known: Iterable<string>, key?: (name: string) => string): string {
  const near = misspelt(name, known, key);
  return near === undefined ? '' : ` Did you mean ${printName(near)}?`;
}
