import { ANYTHING, oneOf, type Rules } from '../../src/input/check.ts';
import { UsageError } from '../../src/input/usage-error.ts';
import { hasRun, type ToolEvent } from '../../src/trace/events.ts';
import { brief, printNames } from '../../src/trace/print.ts';
import type { CallSpan, ToolCallStatus } from '../../src/trace/types.ts';
import type { ToolFilter } from '../types.ts';
import { describeEvent, fateOf, markOf } from './describe.ts';
import { type Criterion, type Filter, valueCriterion } from './filter.ts';
import { NAME, type Subject } from './subject.ts';

export const TOOL_FILTER: Rules = {
  by: NAME,
  input: ANYTHING,
  output: ANYTHING,
  status: oneOf('ok', 'error', 'unfinished', 'rejected', 'pending'),
};

/** A plain system reports that a call began, but not how it ended. */
function hasStatus(call: CallSpan, status: ToolCallStatus | undefined): boolean | undefined {
  if (call.unseen) return undefined;
  if (status === undefined) return hasRun(call);
  const isUnreported = call.status === 'ok' && !('output' in call);
  return isUnreported && hasRun({ status }) ? undefined : call.status === status;
}

export function toolFilter(subject: Subject, name: unknown, options: ToolFilter): Filter<ToolEvent> {
  const target = subject.transferTarget(name);
  if (target !== undefined) {
    throw new UsageError(
      `${name} is a transfer tool, and transfers are not tool calls. Use toHandoffTo(${brief(target)}).`,
    );
  }
  const tool = subject.tool(name);
  const agent = subject.agentOrAny(options.by);
  const { status } = options;
  const criteria: Criterion<ToolEvent>[] = [
    { test: ({ by }) => agent.test(by), miss: () => `, but ${agent.label} did not.` },
    {
      part: 'outcome',
      test: ({ call }) => hasStatus(call, status),
      miss: ({ call }) => `, but ${fateOf(call)}`,
    },
    ...valueCriterion<ToolEvent>(subject, options, 'input', ({ call }) =>
      'input' in call ? { value: call.input } : undefined,
    ),
    ...valueCriterion<ToolEvent>(subject, options, 'output', ({ call }) => {
      if (call.status !== 'ok') return { lacks: `it has no output: ${fateOf(call).replace(/\.$/, '')}` };
      return 'output' in call ? { value: call.output } : undefined;
    }),
  ];
  return {
    events: subject.events.tools,
    concerns: ({ call }) => tool.test(call.name),
    criteria,
    describe: describeEvent,
    mark: markOf,
    explainNone() {
      const used = subject.events.tools.filter(({ call }) => hasRun(call)).map(({ call }) => call.name);
      return { text: `No agent called ${tool.label}.\nTools that ran: ${printNames(used)}.` };
    },
  };
}
