import { emptyGraph } from '../../trace/graph.ts';
import type { Driver } from '../kit/driver.ts';
import type { Conversation } from '../kit/prompt.ts';
import type { TeamFunction } from './types.ts';

/** A function that calls agents itself. */
export const functionDriver: Driver<TeamFunction<Conversation>> = {
  kind: 'a function',
  isOpaque: true,
  matches: (value): value is TeamFunction<Conversation> =>
    typeof value === 'function' && !/^class\b/.test(Function.prototype.toString.call(value)),
  explainMistake: (value) =>
    typeof value === 'function' ? `the team is the class ${value.name}. Did you forget new?` : undefined,
  describe: ({ name }) => ({
    graph: emptyGraph(name, 'A function declares nothing: its agents, tools and handoffs show only when it runs.'),
  }),
  load: () => import('./runtime.ts'),
};
