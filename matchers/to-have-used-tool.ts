import { checkOptions } from '../src/support/check.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { countVerdict } from './support/filter.ts';
import { TIMES } from './support/times.ts';
import { TOOL_FILTER, toolFilter } from './support/tool-filter.ts';
import type { Counted, Name, ToolFilter } from './types.ts';

export const toHaveUsedTool: Matcher = defineMatcher(
  'toHaveUsedTool',
  (subject, name: Name, options?: ToolFilter & Counted) => {
    checkOptions(options, { ...TOOL_FILTER, times: TIMES }, 'toHaveUsedTool');
    const filter = toolFilter(subject, name, options ?? {});
    subject.requireAgents();
    return countVerdict(subject, filter, options?.times);
  },
);
