import { checkOptions } from '../src/support/check.ts';
import { DELEGATION_FILTER, delegationFilter } from './support/agent-filters.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { countVerdict } from './support/filter.ts';
import { TIMES } from './support/times.ts';
import type { Counted, DelegationFilter, Name } from './types.ts';

export const toDelegateTo: Matcher = defineMatcher(
  'toDelegateTo',
  (subject, name: Name, options?: DelegationFilter & Counted) => {
    checkOptions(options, { ...DELEGATION_FILTER, times: TIMES }, 'toDelegateTo');
    const filter = delegationFilter(subject, name, options ?? {});
    subject.requireAgents();
    return countVerdict(subject, filter, options?.times);
  },
);
