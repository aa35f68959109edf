import { check, checkOptions, listOf } from '../src/support/check.ts';
import { hasRun } from '../src/trace/events.ts';
import { printNames } from '../src/trace/print.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { describeEvent } from './support/describe.ts';
import { listed } from './support/filter.ts';
import { NAME } from './support/subject.ts';
import type { Name } from './types.ts';

const namesOf = (calls: { name: string }[]): string => printNames(calls.map(({ name }) => name));

export const toUseOnlyTools: Matcher = defineMatcher(
  'toUseOnlyTools',
  (subject, names: Name[], options?: { by?: Name }) => {
    check(names, listOf("a list of names, such as ['search']", NAME), 'The tools');
    checkOptions(options, { by: NAME }, 'toUseOnlyTools');
    const allowed = names.map((name) => subject.tool(name));
    const agent = subject.agentOrAny(options?.by);
    subject.requireAgents();

    const used = subject.events.tools.filter(({ call, by }) => hasRun(call) && agent.test(by));
    const isForbidden = (name: string): boolean => !allowed.some(({ test }) => test(name));
    const others = used.filter(({ call }) => isForbidden(call.name));
    const forbidden = others.filter(({ call }) => !subject.gapOfCall(call, 'tool use'));
    if (forbidden.length > 0) {
      const lines = new Set(forbidden.map((event) => `${describeEvent(event)}, which is not in the list.`));
      return { pass: false, explain: () => ({ text: listed([...lines]), marks: forbidden.map(({ call }) => call) }) };
    }
    subject.requireAllOf(agent);
    const unsure = others.map(({ call }) => call);
    subject.require({ about: 'tool use', at: unsure }, `whether anything ran for ${namesOf(unsure)}`);
    const gap = subject.gap({ about: 'tool calls', by: agent.test, concerns: isForbidden });
    const tools = gap?.limitedTo && printNames(gap.limitedTo.filter(isForbidden));
    const doubt = tools && `It is unknown whether ${subject.agentsAt(gap) ?? 'the system'} ran ${tools}`;
    if (gap) throw subject.unknown(gap, doubt ?? 'Not all tool calls were observed');
    const marks = used.map(({ call }) => call);
    const whose = options?.by === undefined ? 'that ran' : `that ${agent.label} ran`;
    return { pass: true, explain: () => ({ text: `No other tool ran.\nTools ${whose}: ${namesOf(marks)}.`, marks }) };
  },
);
