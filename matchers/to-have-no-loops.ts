import { checkOptions, listOf, POSITIVE } from '../src/support/check.ts';
import type { ToolEvent } from '../src/trace/events.ts';
import { WHOLE_RUN } from '../src/trace/gaps.ts';
import { print, printName } from '../src/trace/print.ts';
import { append } from '../src/trace/values.ts';
import type { Verdict } from './support/define.ts';
import { defineMatcher, type Explanation, type Matcher } from './support/define.ts';
import { describeEvent } from './support/describe.ts';
import { listed } from './support/filter.ts';
import { isObserved, signatureOf, worstCycle } from './support/loops.ts';
import { worstRepetition } from './support/repeated-answers.ts';
import type { NameTest, Subject } from './support/subject.ts';
import { NAME } from './support/subject.ts';
import { printCount } from './support/times.ts';
import type { LoopOptions } from './types.ts';

export const toHaveNoLoops: Matcher = defineMatcher('toHaveNoLoops', (subject, options?: LoopOptions) => {
  checkOptions(
    options,
    { limit: POSITIVE, ignore: listOf("a list of tool names, such as ['poll']", NAME) },
    'toHaveNoLoops',
  );
  const { limit = 2, ignore = [] } = options ?? {};
  const ignored = ignore.map((name) => subject.tool(name));
  subject.requireAgents();

  // What the user says next is progress, so each turn of a conversation is judged alone.
  const verdicts = (subject.turns ?? [subject]).map((turn) => loopsIn(turn, limit, ignored));
  return verdicts.find(({ pass }) => !pass) ?? (verdicts[0] as Verdict);
});

function loopsIn(subject: Subject, limit: number, ignored: NameTest[]): Verdict {
  const repeats = <Item>(items: Item[], keyOf: (item: Item) => string, most = limit): Item[][] => {
    const groups = new Map<string, Item[]>();
    for (const item of items) append(groups, keyOf(item), item);
    return [...groups.values()].filter((group) => group.length > most);
  };
  const calls = subject.events.tools.filter(({ call }) => !ignored.some(({ test }) => test(call.name)));
  const loops: Explanation[] = repeats(calls.filter(isObserved), ({ by, call }) => signatureOf(by, call)).map(
    (group) => ({
      text: `${describeEvent(group[0] as ToolEvent)} ${group.length} times with the same input and result.`,
      marks: group.map(({ call }) => call),
    }),
  );
  const failedTransfers = subject.events.transfers.filter(
    ({ from, transfer }) => transfer.status === 'rejected' || transfer.to === from,
  );
  for (const group of repeats(failedTransfers, ({ from, transfer }) => JSON.stringify([from, transfer.to]))) {
    const { from, transfer } = group[0] as (typeof group)[number];
    const text = `${printName(from)} requested a handoff to ${printName(transfer.to)} ${group.length} times in vain.`;
    loops.push({ text, marks: group.map((request) => request.transfer) });
  }
  const cycle = worstCycle(subject.events);
  if (cycle && cycle.count > limit) {
    const path = [...cycle.agents, cycle.agents[0] as string].map(printName).join(' → ');
    loops.push({
      text: `The cycle ${path} went round ${cycle.count} times with no new tool call.`,
      marks: cycle.handoffs,
    });
  }
  // The loops above repeat answers too, and say more about why.
  const repetition = loops.length > 0 ? undefined : worstRepetition(subject.trace, calls, limit);
  if (repetition) subject.require({ about: 'prompts', ...WHOLE_RUN });
  if (repetition) loops.push(repetition);

  // Calls with different inputs are no loop, whatever they returned. For the rest, a plain system has not said enough.
  for (const group of loops.length > 0
    ? []
    : repeats(
        calls.filter((event) => !isObserved(event)),
        ({ by, call }) => JSON.stringify([by, call.name]),
      )) {
    const known = group.filter(({ call }) => 'input' in call);
    const unknown = group.length - known.length;
    if (unknown <= limit && repeats(known, ({ call }) => print(call.input), limit - unknown).length === 0) continue;
    const part = unknown > 0 ? 'inputs' : 'outputs';
    throw subject.unanswerable(
      `${describeEvent(group[0] as ToolEvent)} ${group.length} times, but the system never reported the ${part}, so progress cannot be told from a loop.`,
      group.map(({ call }) => call),
    );
  }
  return {
    pass: loops.length === 0,
    explain: () =>
      loops.length === 0
        ? { text: `Nothing occurred more than ${printCount(limit)} without progress.` }
        : {
            text: `${listed(loops.map(({ text }) => text))}\nThe limit is ${limit}.`,
            marks: loops.flatMap(({ marks }) => marks ?? []),
          },
  };
}
