import { emptyGraph } from '../../trace/graph.ts';
import { isObject } from '../../trace/values.ts';
import type { Driver } from '../kit/driver.ts';
import type { Method } from '../kit/types.ts';
import { PLAIN_METHODS, type PlainSystem } from './types.ts';

export interface PlainTypes {
  team: { invoke: Method } | { run: Method } | { execute: Method } | { stream: Method };
  output: never;
  result: never;
}

/** A system of any make, which we know by what it reports. */
export const plainDriver: Driver<PlainSystem> = {
  kind: 'a plain system',
  isOpaque: true,
  matches: (value): value is PlainSystem =>
    (isObject(value) || typeof value === 'function') &&
    PLAIN_METHODS.some((method) => typeof Reflect.get(value, method) === 'function'),
  describe(system) {
    const name = 'name' in system && typeof system.name === 'string' ? system.name : (system.constructor?.name ?? '');
    const hidden = 'A plain system declares nothing: its agents, tools and handoffs show only when it runs.';
    return { graph: emptyGraph(name === 'Object' ? '' : name, hidden) };
  },
  load: () => import('./runtime.ts'),
};
