import { ANYTHING, oneOf, type Rules } from '../../src/support/check.ts';
import { UsageError } from '../../src/support/usage-error.ts';
import { hasRun, type ToolEvent } from '../../src/trace/events.ts';
import { brief, printNames } from '../../src/trace/print.ts';
import type { Approval, CallSpan, ToolCallStatus } from '../../src/trace/types.ts';
import type { ToolFilter } from '../types.ts';
import { describeEvent, fateOf, markOf, UNMARKED } from './describe.ts';
import type { Criterion, Filter } from './filter.ts';
import { NAME, type NameTest, type Subject } from './subject.ts';
import { type Observed, valueCriterion } from './value-criterion.ts';

export const TOOL_FILTER: Rules = {
  by: NAME,
  input: ANYTHING,
  output: ANYTHING,
  approval: oneOf('requested', 'granted', 'denied'),
  status: oneOf('ok', 'error', 'unfinished', 'rejected', 'pending'),
};

/** A plain system reports that a call began, but not how it ended. */
function hasStatus(call: CallSpan, status: ToolCallStatus | undefined): boolean | undefined {
  if (call.unseen) return undefined;
  if (status === undefined) return hasRun(call);
  if (call.isUnmarked && (status === 'ok' || status === 'error')) return undefined;
  const isUnreported = call.status === 'ok' && !('output' in call);
  return isUnreported && hasRun({ status }) ? undefined : call.status === status;
}

function statusCriterion(status: ToolCallStatus | undefined): Criterion<ToolEvent> {
  return {
    part: 'outcome',
    test: ({ call }) => hasStatus(call, status),
    whyUnobserved: ({ call }) => (call.isUnmarked ? UNMARKED : undefined),
    miss: ({ call }) => `, but ${fateOf(call)}`,
  };
}

/** Shared, since a trajectory may hold thousands of filters. */
const HAS_RUN = statusCriterion(undefined);

function callerCriterion(agent: NameTest): Criterion<ToolEvent> {
  return { test: ({ by }) => agent.test(by), miss: () => `, but ${agent.label} did not.` };
}

function inputOf({ call }: ToolEvent): Observed {
  return 'input' in call ? { value: call.input } : undefined;
}

function outputOf({ call }: ToolEvent): Observed {
  if (call.status !== 'ok') return { lacks: `it has no output: ${fateOf(call).replace(/\.$/, '')}` };
  return 'output' in call ? { value: call.output } : undefined;
}

/** `'any'` stands for a call that a human was asked about, whatever the answer. */
type Options = Omit<ToolFilter, 'approval'> & { approval?: Approval | 'any' };

function approvalCriterion(subject: Subject, wanted: Approval | 'any'): Criterion<ToolEvent> {
  if (subject.events.steps.some(({ step }) => !step.tools))
    throw subject.unanswerable('This run was saved by a release that recorded no approvals. Save it again.');
  return {
    part: 'approval',
    test({ call }) {
      const { approval, status } = call;
      if (!approval)
        return call.unseen || call.isInferred || (status === 'ok' && !('output' in call)) ? undefined : false;
      // The call went on with an answer of the app's own, which may have meant either.
      const isUnclear = approval === 'requested' && status !== 'pending' && wanted !== 'any';
      return isUnclear ? undefined : wanted === 'any' || wanted === approval;
    },
    miss: ({ call }) =>
      call.approval
        ? `, but its approval was ${call.approval}${call.approval === 'requested' ? ', and not answered' : ''}.`
        : ', but no approval was requested.',
  };
}

export function toolFilter(subject: Subject, name: unknown, options: Options): Filter<ToolEvent> {
  const target = subject.transferTarget(name);
  if (target !== undefined) {
    throw new UsageError(
      `${name} is a transfer tool, and transfers are not tool calls. Use toHandoffTo(${brief(target)}).`,
    );
  }
  const tool = subject.tool(name);
  if (subject.trace.unobserved && ![...subject.knownTools].some(tool.test)) subject.requireObserved('tool calls');
  subject.requireCalls(tool.test, subject.agentOrAny(options.by));
  const { approval, status } = options;
  const criteria = [
    ...(options.by === undefined ? [] : [callerCriterion(subject.agent(options.by))]),
    ...(approval === undefined ? [] : [approvalCriterion(subject, approval)]),
    // A call that was not approved seldom ran, so asking for that as well would never match.
    ...(status ? [statusCriterion(status)] : approval === undefined || approval === 'granted' ? [HAS_RUN] : []),
    ...valueCriterion(subject, options, 'input', inputOf),
    ...valueCriterion(subject, options, 'output', outputOf),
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
