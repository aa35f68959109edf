import { checkOptions } from '../src/support/check.ts';
import { messagesOf } from '../src/trace/metadata.ts';
import { brief, printName } from '../src/trace/print.ts';
import type { AgentMessage } from '../src/trace/types.ts';
import { delegationGap, handoffGap } from './support/agent-filters.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { markOf } from './support/describe.ts';
import { countVerdict, type Filter, listed } from './support/filter.ts';
import { NAME } from './support/subject.ts';
import { hasText, quote, TEXT, verbFor } from './support/text.ts';
import { TIMES } from './support/times.ts';
import type { MessageFilter } from './types.ts';

export const toHaveSentMessage: Matcher = defineMatcher('toHaveSentMessage', (subject, options?: MessageFilter) => {
  checkOptions(options, { from: NAME, to: NAME, content: TEXT, times: TIMES }, 'toHaveSentMessage');
  const { from, to, content, times } = options ?? {};
  const sender = subject.agentOrAny(from);
  const recipient = subject.agentOrAny(to);
  subject.requireAgents();

  const messages = messagesOf(subject.trace);
  const { handoffs, delegations } = subject.events;
  const parties = [
    ...handoffs.flatMap(({ source, target }) => [source, target]),
    ...delegations.map(({ first }) => first),
  ];
  const filter: Filter<AgentMessage> = {
    events: messages,
    gap: () =>
      delegationGap(subject, sender, recipient) ??
      delegationGap(subject, recipient, sender) ??
      handoffGap(subject, sender, recipient) ??
      subject.gapOfName(sender, parties) ??
      subject.gapOfName(recipient, parties),
    concerns: (message) => sender.test(message.from) && recipient.test(message.to),
    criteria: [
      {
        test: (message) => content === undefined || hasText(subject.comparer, content, message.content),
        miss: (message, count) =>
          `${count === 1 ? ', but the message does not' : ` ${count} times, but the messages do not`} ${verbFor(content)} ${brief(content)}:\n\n  ${quote(message.content)}`,
      },
    ],
    describe: (message) => `${printName(message.from)} messaged ${printName(message.to)}`,
    mark(message) {
      const event = [...handoffs, ...delegations].find(
        (other) => other.from === message.from && other.to === message.to,
      );
      return event ? markOf(event) : message;
    },
    explainNone() {
      const lines = messages.map(
        (message) => `  ${printName(message.from)} → ${printName(message.to)}: ${brief(message.content, 100)}`,
      );
      const others = lines.length === 0 ? 'The run has no messages.' : `Messages:\n${listed(lines)}`;
      return { text: `No message went from ${sender.label} to ${recipient.label}.\n${others}` };
    },
  };
  return countVerdict(subject, filter, times);
});
