import { ANYTHING, oneOf, type Rules } from '../../src/support/check.ts';
import type { AgentEvent, DelegationEvent, HandoffEvent } from '../../src/trace/events.ts';
import { brief, printName, printNames } from '../../src/trace/print.ts';
import type { Activation, Gap } from '../../src/trace/types.ts';
import type { DelegationFilter, HandoffFilter } from '../types.ts';
import type { Explanation } from './define.ts';
import { describeEvent, describeTransfer, markOf } from './describe.ts';
import { type Filter, listed } from './filter.ts';
import { NAME, type NameTest, type Subject } from './subject.ts';
import { valueCriterion } from './value-criterion.ts';

export const HANDOFF_FILTER: Rules = { from: NAME, via: oneOf('model', 'code') };
export const DELEGATION_FILTER: Rules = { from: NAME, input: ANYTHING, output: ANYTHING };

export function agentFilter(subject: Subject, name: unknown): Filter<AgentEvent> {
  const agent = subject.agent(name);
  return {
    events: subject.events.agents,
    concerns: ({ activation }) => agent.test(activation.agent),
    criteria: [],
    gap: () =>
      unnamedAmong(
        subject,
        subject.events.agents.map(({ activation }) => activation),
        name,
        agent,
      ),
    describe: describeEvent,
    mark: markOf,
    explainNone: () => ({ text: `${agent.label} never ran.\nAgents that ran: ${agentsThatRan(subject)}.` }),
  };
}

/** The gap in which a pattern may fit one more agent: one out of sight, or one of these that has no name. */
export function unnamedAmong(subject: Subject, at: Activation[], name: unknown, agent: NameTest): Gap | undefined {
  return typeof name === 'string' ? undefined : subject.gap({ about: 'agents', at, by: (other) => !agent.test(other) });
}

export function agentsThatRan({ events }: Subject): string {
  return printNames(events.agents.map(({ activation }) => activation.agent));
}

export function handoffFilter(subject: Subject, name: unknown, { from, via }: HandoffFilter): Filter<HandoffEvent> {
  const target = subject.handoffTarget(name);
  const source = subject.agentOrAny(from);
  return {
    events: subject.events.handoffs,
    gap: () =>
      (target.isKnown ? undefined : subject.gap({ about: 'handoffs' })) ??
      unnamedAmong(
        subject,
        subject.events.handoffs.map((event) => event.target),
        name,
        target,
      ),
    concerns: ({ to }) => target.test(to),
    criteria: [
      { test: (event) => source.test(event.from), miss: () => `, but ${source.label} did not.` },
      {
        test: (event) => via === undefined || event.via === via,
        miss: (event) => `, but via ${event.via}, not via ${via}.`,
      },
    ],
    describe: describeEvent,
    mark: markOf,
    explainNone: () => explainNoHandoff(subject, target, source),
  };
}

function explainNoHandoff({ events }: Subject, target: NameTest, source: NameTest): Explanation {
  const requested = events.transfers.filter(({ transfer }) => target.test(transfer.to));
  if (requested.length > 0) {
    const lines = requested.map(({ from, transfer }) => describeTransfer(from, transfer));
    return { text: listed([...new Set(lines)]), marks: requested.map(({ transfer }) => transfer) };
  }
  const delegation = events.delegations.find(({ to }) => target.test(to));
  if (delegation) {
    const text = `${printName(delegation.to)} ran as a sub-agent of ${printName(delegation.from)}, and control returned. That is a delegation: use toDelegateTo(${brief(delegation.to)}).`;
    return { text, marks: [delegation.branch] };
  }
  const lines = [`Nothing handed off to ${target.label}.`];
  if (events.handoffs.length > 0) {
    lines.push(
      `Handoffs: ${listed([...new Set(events.handoffs.map(({ from, to }) => `${printName(from)} → ${printName(to)}`))], ', ')}.`,
    );
  }
  const started = events.agents.find(({ activation }) => target.test(activation.agent));
  if (started)
    return {
      text: [...lines, `${printName(started.activation.agent)} ran, but not by a handoff.`].join('\n'),
      marks: [started.activation],
    };
  const last = events.agents.findLast(
    ({ activation, parent }) => parent === undefined && 'answer' in activation && source.test(activation.agent),
  )?.activation;
  if (last) lines.push(`${printName(last.agent)} answered instead: ${brief(last.answer, 240)}`);
  return { text: lines.join('\n'), marks: last ? [last] : [] };
}

export function delegationFilter(subject: Subject, name: unknown, options: DelegationFilter): Filter<DelegationEvent> {
  const target = subject.agent(name);
  const source = subject.agentOrAny(options.from);
  return {
    events: subject.events.delegations,
    gap: () =>
      delegationGap(subject, source, target) ??
      unnamedAmong(
        subject,
        subject.events.delegations.map(({ first }) => first),
        name,
        target,
      ),
    concerns: ({ to }) => target.test(to),
    criteria: [
      { test: ({ from }) => source.test(from), miss: () => `, but ${source.label} did not.` },
      ...valueCriterion<DelegationEvent>(subject, options, 'input', ({ first }) =>
        'input' in first ? { value: first.input } : undefined,
      ),
      ...valueCriterion<DelegationEvent>(subject, options, 'output', ({ last }) => {
        if ('answer' in last) return { value: last.answer };
        return last.reported && last.status !== 'failed'
          ? undefined
          : { lacks: `${printName(last.agent)} never answered` };
      }),
    ],
    describe: describeEvent,
    mark: markOf,
    explainNone: () => explainNoDelegation(subject, target),
  };
}

/** The gap in which `from` may have delegated to `to`. */
export function delegationGap(subject: Subject, from: NameTest, to: NameTest): Gap | undefined {
  const by = to.isKnown ? to.test : undefined;
  return subject.gap({ about: 'delegations', by, concerns: from.test, isOnKnownName: to.isKnown });
}

function explainNoDelegation({ events }: Subject, target: NameTest): Explanation {
  const handoff = events.handoffs.find(({ to }) => target.test(to));
  if (handoff) {
    return {
      text: `${describeEvent(handoff)}, and control did not return. That is a handoff: use toHandoffTo(${brief(handoff.to)}).`,
      marks: [handoff],
    };
  }
  const stillborn = events.tools.filter(({ call }) => call.wrapper && call.branches.length === 0);
  const lines = [
    `Nothing delegated to ${target.label}.`,
    `Sub-agents that ran: ${printNames(events.delegations.map(({ to }) => to))}.`,
    ...new Set(
      stillborn.map(({ by, call }) => `${printName(by)}'s call to ${printName(call.name)} started no sub-agent.`),
    ),
  ];
  return { text: listed(lines), marks: stillborn.map(({ call }) => call) };
}
