import { agentKey } from '../../trace/names.ts';
import type { Activation, Branch } from '../../trace/types.ts';
import { checkLimit } from '../limits.ts';
import type { SentMessage } from './reports.ts';

const firstOf = (branch: Branch): Activation => branch.activations[0] as Activation;
const isAgent = (activation: Activation, name: string): boolean =>
  activation.reported ? activation.agent === name : agentKey(activation.agent) === agentKey(name);

/**
 * Moves each branch under the agent that delegated to it, and returns those that stay on top. An agent is delegated to
 * by one that messaged it and was open when it started, or by the sender of a `delegation` message.
 */
export function nestDelegations(
  branches: Branch[],
  messages: SentMessage[],
  isPlaced: (branch: Branch) => boolean,
): Branch[] {
  const isAt = (branch: Branch, tick: number | undefined): boolean =>
    isPlaced(branch) && (tick === undefined || (branch.start < tick && tick < branch.end));
  const parents = new Map<Branch, Branch>();
  const adoptions: Parameters<typeof adopt>[] = [];
  /** A branch and those above it. */
  const ancestry = (branch: Branch | undefined): Branch[] => {
    const line: Branch[] = [];
    for (let next = branch; next; next = parents.get(next)) line.push(next);
    checkLimit('levels of sub-agents', line.length - 1);
    return line;
  };
  const isWithin = (inner: Branch | undefined, outer: Branch): boolean => ancestry(inner).includes(outer);

  for (const { message, tick } of messages) {
    if (message.type === 'response') continue;
    const isDelegation = message.type === 'delegation';
    const senders = branches.filter((branch) => branch.activations.some((other) => isAgent(other, message.from)));
    const recipients = branches.filter((branch) => isAgent(firstOf(branch), message.to));
    // A message to an agent that is waiting for the sender is a reply.
    const isReply = senders.some(
      (sender) => isAt(sender, tick) && recipients.some((other) => isWithin(parents.get(sender), other)),
    );
    if (isReply && !isDelegation) continue;

    for (const recipient of recipients) {
      if (parents.has(recipient) || (tick !== undefined && recipient.end < tick && !isDelegation)) continue;
      const able = senders.filter((sender) => !isWithin(sender, recipient));
      const earlier = able.filter(({ start }) => start < recipient.start);
      const open = earlier.findLast(
        (sender) => isAt(sender, tick) && isPlaced(recipient) && sender.end > recipient.start,
      );
      const sender = open ?? (isDelegation ? (earlier.at(-1) ?? able[0]) : undefined);
      if (!sender) continue;
      parents.set(recipient, sender);
      const parent = sender.activations.findLast((other) => isAgent(other, message.from)) as Activation;
      adoptions.push([parent, recipient, message.content]);
      break;
    }
  }
  const topLevel = branches.filter((branch) => ancestry(branch).length === 1);
  // The tree changes last, since `ancestry` throws where sub-agents nest too deeply.
  for (const adoption of adoptions) adopt(...adoption);
  return topLevel;
}

function adopt(parent: Activation, branch: Branch, task: string): void {
  const first = firstOf(branch);
  if (!('input' in first)) first.input = task;
  parent.work.push(branch);
  parent.work.sort((a, b) => a.start - b.start);
}
