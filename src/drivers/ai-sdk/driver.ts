import { emptyGraph } from '../../trace/graph.ts';
import { UNNAMED } from '../../trace/names.ts';
import { at, isObject } from '../../trace/values.ts';
import type { Driver } from '../kit/driver.ts';
import type { Method } from '../kit/types.ts';
import type { SdkAgent } from './types.ts';

/** A tool may lack `execute`, but the type of every tool has this callback. */
type InputOf<Tool> = Tool extends { onInputAvailable?: (event: infer Event) => unknown }
  ? Event extends { input: infer Input }
    ? Input
    : unknown
  : unknown;

export interface AiSdkTypes<Team> {
  team: { generate: Method; stream: Method };
  output: Team extends { generate(options: never): PromiseLike<{ output: infer Output }> } ? Output : never;
  inputs: Team extends { version: 'agent-v1'; tools: infer Tools }
    ? { [Name in keyof Tools as string extends Name ? never : Name]: InputOf<Tools[Name]> }
    : never;
  result: { steps: unknown; totalUsage: unknown };
}

/** ai 5's `Experimental_Agent` holds nothing but its settings, and passes them on to a bare call. */
function isAi5Agent(value: object): boolean {
  return Object.keys(value).join() === 'settings' && 'stream' in value && at(value, 'settings.model') !== undefined;
}

export const aiSdkDriver: Driver = {
  kind: 'an AI SDK agent',
  matches: (value): value is SdkAgent =>
    isObject(value) &&
    typeof value.generate === 'function' &&
    (value.version === 'agent-v1' || ('prepareCall' in value && 'settings' in value) || isAi5Agent(value)),
  describe({ id, settings, tools = settings?.tools ?? {} }) {
    const agent = id ?? settings?.telemetry?.functionId ?? settings?.experimental_telemetry?.functionId ?? UNNAMED;
    const graph = emptyGraph(agent, 'The AI SDK has no graph: any agents that its tools call are hidden.');
    return { graph: { ...graph, agents: [agent], tools: Object.keys(tools).map((name) => ({ agent, name })) } };
  },
  load: () => import('./runtime.ts'),
} satisfies Driver<SdkAgent>;
