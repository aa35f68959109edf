import { checkOptions } from '../src/support/check.ts';
import { HANDOFF_FILTER, handoffFilter } from './support/agent-filters.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { countVerdict } from './support/filter.ts';
import { TIMES } from './support/times.ts';
import type { Counted, HandoffFilter, Name } from './types.ts';

export const toHandoffTo: Matcher = defineMatcher(
  'toHandoffTo',
  (subject, name: Name, options?: HandoffFilter & Counted) => {
    checkOptions(options, { ...HANDOFF_FILTER, times: TIMES }, 'toHandoffTo');
    const filter = handoffFilter(subject, name, options ?? {});
    subject.requireAgents();
    return countVerdict(subject, filter, options?.times);
  },
);
