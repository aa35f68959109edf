import { emptyGraph } from '../../trace/graph.ts';
import { UNNAMED } from '../../trace/names.ts';
import { isObject } from '../../trace/values.ts';
import type { Driver } from '../kit/driver.ts';
import type { Method, SchemaOutput } from '../kit/types.ts';
import { isGraphTeam } from './graph/shape.ts';
import type { Executor, GraphTeam } from './types.ts';
import { readGraphTeam } from './wiring/read.ts';

type InputsOf<Tools> = {
  [Tool in Tools as Tool extends { name: infer Name extends string }
    ? string extends Name
      ? never
      : Name
    : never]: Tool extends { schema: infer Schema } ? SchemaOutput<Schema> : unknown;
};

export interface LangChainTypes<Team> {
  team: { invoke: Method };
  output: Team extends { invoke(...args: never[]): PromiseLike<{ structuredResponse: infer Output }> } ? Output : never;
  inputs: Team extends { '~agentTypes': { Tools: readonly (infer Tool)[] } } ? InputsOf<Tool> : never;
  state: Team extends ({ lg_is_pregel: boolean } | { '~agentTypes': unknown }) & {
    invoke(...args: never[]): PromiseLike<infer State>;
  }
    ? State
    : never;
  result: { messages: { lc_kwargs: unknown }[] };
}

export const langChainDriver: Driver = {
  kind: 'a LangChain agent or graph',
  matches: isGraphTeam,
  explainMistake: (value) =>
    isObject(value) && 'addNode' in value && 'compile' in value
      ? 'the team is a graph builder. Did you forget compile()?'
      : undefined,
  describe: readGraphTeam,
  isCapError: (error) =>
    ['GraphRecursionError', 'ModelCallLimitMiddlewareError'].includes(error.name) ||
    Reflect.get(error, 'lc_error_code') === 'GRAPH_RECURSION_LIMIT' ||
    error.message.startsWith('Model call limits exceeded'),
  load: () => import('./runtime.ts'),
} satisfies Driver<GraphTeam>;

export const agentExecutorDriver: Driver = {
  kind: 'an AgentExecutor',
  matches: (value): value is Executor =>
    isObject(value) && Array.isArray(value.tools) && 'agent' in value && 'shouldContinue' in value,
  describe: ({ tools }) => ({
    graph: {
      ...emptyGraph(UNNAMED, `Any agents that the tools of ${UNNAMED} call are hidden.`),
      agents: [UNNAMED],
      tools: tools.map(({ name }) => ({ agent: UNNAMED, name })),
    },
  }),
  load: () => import('./executor/runtime.ts'),
} satisfies Driver<Executor>;
