import { checkOptions, listOf, POSITIVE } from '../src/support/check.ts';
import type { ToolEvent } from '../src/trace/events.ts';
import { WHOLE_RUN } from '../src/trace/gaps.ts';
import { print, printName } from '../src/trace/print.ts';
import { append } from '../src/trace/values.ts';
import { defineMatcher, type Explanation, type Matcher } from './support/define.ts';
import { describeEvent } from './support/describe.ts';
import { listed } from './support/filter.ts';
import { isObserved, signatureOf, worstCycle } from './support/loops.ts';
import { worstRepetition } from './support/repeated-answers.ts';
import { NAME, Subject } from './support/subject.ts';
import { printCount } from './support/times.ts';
import type { LoopOptions } from './types.ts';

const OPTIONS = { limit: POSITIVE, ignore: listOf("a list of tool names, such as ['poll']", NAME) };

export const toHaveNoLoops: Matcher = defineMatcher('toHaveNoLoops', (subject, options?: LoopOptions) => {
  checkOptions(options, OPTIONS, 'toHaveNoLoops');
  const { limit = 2, ignore = [] } = options ?? {};
  const ignored = ignore.map((name) => subject.tool(name));
  const isChecked = (tool: string): boolean => !ignored.some(({ test }) => test(tool));
  subject.requireAgents();

  // What the user says next is progress, so each turn of a conversation is judged alone.
  for (const turn of subject.trace.turns?.map((trace) => new Subject(trace, subject.comparer)) ?? [subject]) {
    const calls = turn.events.tools.filter(({ call }) => isChecked(call.name));
    const loops = loopsIn(turn, calls, limit);
    turn.requireUnmasked(loops.map(({ marks }) => marks));
    const text = `${listed(loops.map((loop) => loop.text))}\nThe limit is ${limit}.`;
    if (loops.length > 0)
      return { pass: false, explain: () => ({ text, marks: loops.flatMap(({ marks }) => marks ?? []) }) };
  }
  // Calls that the trace does not list may be a loop: any number out of sight, or one for each step that may have made one.
  subject.require({ about: 'tool calls', at: [], concerns: isChecked }, 'whether the run had a loop');
  const gap = subject.gap({ about: 'tool calls', concerns: isChecked });
  if (gap?.at && gap.at.length > limit) throw subject.unknown(gap, 'It is unknown whether the run had a loop');
  return { pass: true, explain: () => ({ text: `Nothing occurred more than ${printCount(limit)} without progress.` }) };
});

/** The groups of more than `limit` items that have one key. */
function repeats<Item>(items: Item[], keyOf: (item: Item) => string, limit: number): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) append(groups, keyOf(item), item);
  return [...groups.values()].filter((group) => group.length > limit);
}

function loopsIn(subject: Subject, calls: ToolEvent[], limit: number): Explanation[] {
  const sameCalls = repeats(calls.filter(isObserved), ({ by, call }) => signatureOf(by, call), limit);
  const loops: Explanation[] = sameCalls.map((group) => ({
    text: `${describeEvent(group[0])} ${group.length} times with the same input and result.`,
    marks: group.map(({ call }) => call),
  }));
  const failedTransfers = subject.events.transfers.filter(
    ({ from, transfer }) => transfer.status === 'rejected' || transfer.to === from,
  );
  for (const group of repeats(failedTransfers, ({ from, transfer }) => JSON.stringify([from, transfer.to]), limit)) {
    const { from, transfer } = group[0];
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
  if (loops.length > 0) return loops;
  const repetition = worstRepetition(subject.trace, calls, limit);
  if (repetition) subject.require({ about: 'prompts', ...WHOLE_RUN });
  if (repetition) return [repetition];

  // Calls with different inputs are no loop, whatever they returned. For the rest, a plain system has not said enough.
  const unobserved = calls.filter((event) => !isObserved(event));
  for (const group of repeats(unobserved, ({ by, call }) => JSON.stringify([by, call.name]), limit)) {
    const known = group.filter(({ call }) => 'input' in call);
    const unknown = group.length - known.length;
    if (unknown <= limit && repeats(known, ({ call }) => print(call.input), limit - unknown).length === 0) continue;
    const part = unknown > 0 ? 'inputs' : 'outputs';
    throw subject.unanswerable(
      `${describeEvent(group[0])} ${group.length} times, but the system never reported the ${part}, so progress cannot be told from a loop.`,
      group.map(({ call }) => call),
    );
  }
  return [];
}
