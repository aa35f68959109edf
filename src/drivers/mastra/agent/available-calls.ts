import { toolsOnly } from '../../../script/resolve-call.ts';
import type { AvailableCalls } from '../../../script/types.ts';
import { at, jsonIn } from '../../../trace/values.ts';
import { wrappedOutput } from '../../kit/sdk/scripted-model.ts';
import type { ModelOptions } from '../../kit/sdk/types.ts';
import type { Invocation } from './invocation.ts';
import { isProviderTool, MEMORY_TOOL } from './tool-gate.ts';

/** What the model may call at one step. Its tools are declared, since a function or a processor may have chosen them. */
export function availableAt(
  { session, name: agent, calls: { tools, wrappers } }: Invocation,
  options: ModelOptions,
): AvailableCalls {
  const offered = options.tools ?? [];
  const names = offered.map(({ name }) => name);
  const hasBody = (id: unknown): boolean => Object.values(tools).some((tool) => tool?.id === id && tool?.execute);
  const available: AvailableCalls = {
    ...toolsOnly(names),
    hosted: offered.filter((tool) => isProviderTool(tool) && !hasBody(at(tool, 'id'))).map(({ name }) => name),
    forbidsCalls: options.toolChoice?.type === 'none',
    request: () => options,
    missingDelegate: (to, prompt) => ({ name: `agent-${to}`, input: { prompt } }),
    wrapOutput(json) {
      const isChoice = at(options.responseFormat, 'schema.properties.result') !== undefined;
      return wrappedOutput(json, Array.isArray(jsonIn(json)) ? 'array' : isChoice ? 'choice' : undefined);
    },
  };
  for (const name of names) {
    const subAgent = wrappers.get(String(tools[name]?.id));
    if (subAgent === undefined) continue;
    available.delegates.set(subAgent, (prompt) => ({ name, input: { prompt } }));
    session.recorder.declare(subAgent);
  }
  // What Mastra adds by itself is no gap in the app's tests.
  for (const name of names)
    if (name === MEMORY_TOOL) session.recorder.assume(agent, [name]);
    else session.recorder.declare(agent, [name]);
  return available;
}
