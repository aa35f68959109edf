// The matchers that count one kind of event. The entries of a trajectory use the same filters.
import { checkOptions, type Rules } from '../src/support/check.ts';
import { DELEGATION_FILTER, delegationFilter, HANDOFF_FILTER, handoffFilter } from './support/agent-filters.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { countVerdict, type FilterFactory } from './support/filter.ts';
import { TIMES } from './support/times.ts';
import { TOOL_FILTER, toolFilter } from './support/tool-filter.ts';
import type { Counted, Name } from './types.ts';

export const toHaveUsedTool: Matcher = countingMatcher('toHaveUsedTool', TOOL_FILTER, toolFilter);
export const toHandoffTo: Matcher = countingMatcher('toHandoffTo', HANDOFF_FILTER, handoffFilter);
export const toDelegateTo: Matcher = countingMatcher('toDelegateTo', DELEGATION_FILTER, delegationFilter);

function countingMatcher(matcherName: string, rules: Rules, filterFor: FilterFactory): Matcher {
  return defineMatcher(matcherName, (subject, name: Name, options?: Counted) => {
    checkOptions(options, { ...rules, times: TIMES }, matcherName);
    const filter = filterFor(subject, name, options ?? {});
    subject.requireAgents();
    return countVerdict(subject, filter, options?.times);
  });
}
