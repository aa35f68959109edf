import { check, checkOptions, listOf } from '../src/support/check.ts';
import { hasRun } from '../src/trace/events.ts';
import { printNames } from '../src/trace/print.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { describeEvent } from './support/describe.ts';
import { listed } from './support/filter.ts';
import { NAME } from './support/subject.ts';
import type { Name } from './types.ts';

export const toUseOnlyTools: Matcher = defineMatcher(
  'toUseOnlyTools',
  (subject, names: Name[], options?: { by?: Name }) => {
    check(names, listOf("a list of names, such as ['search']", NAME), 'The tools');
    checkOptions(options, { by: NAME }, 'toUseOnlyTools');
    const allowed = names.map((name) => subject.tool(name));
    const agent = subject.agentOrAny(options?.by);
    subject.requireAgents();

    const used = subject.events.tools.filter(({ call, by }) => hasRun(call) && agent.test(by));
    const forbidden = used.filter(({ call }) => !allowed.some(({ test }) => test(call.name)));
    if (forbidden.length === 0) subject.requireObserved('tool calls');
    if (forbidden.length === 0) subject.requireCalls((name) => !allowed.some(({ test }) => test(name)), agent);
    if (forbidden.length > 0 && forbidden.every(({ call }) => call.unseen)) {
      const calls = forbidden.map(({ call }) => call);
      throw subject.unanswerable(
        `The app answered for ${printNames(calls.map(({ name }) => name))} without a tool that could be observed, so it is unknown whether anything ran.${subject.loopAdvice}`,
        calls,
      );
    }
    return {
      pass: forbidden.length === 0,
      explain() {
        const lines = new Set(forbidden.map((event) => `${describeEvent(event)}, which is not in the list.`));
        if (lines.size > 0) return { text: listed([...lines]), marks: forbidden.map(({ call }) => call) };
        const whose = options?.by === undefined ? 'that ran' : `that ${agent.label} ran`;
        return {
          text: `No other tool ran.\nTools ${whose}: ${printNames(used.map(({ call }) => call.name))}.`,
          marks: used.map(({ call }) => call),
        };
      },
    };
  },
);
