import type { Installer } from '../installer.ts';
import { watchTool } from '../tool-objects.ts';
import type { Tools } from '../types.ts';
import { Invocation } from './invocation.ts';
import { withGates } from './tool-gate.ts';

export function hookProcessors(installer: Installer, processors: typeof import('@mastra/core/processors')): void {
  installer.hook(processors.ProcessorRunner.prototype, 'runProcessInputStep', async (scope, proceed, args) => {
    const { session, frame } = scope;
    const step = (await proceed(...args)) as { tools?: Tools };
    if (!Invocation.is(frame) || !step.tools) return step;
    frame.calls.tools = withGates(step.tools);
    for (const [name, tool] of Object.entries(frame.calls.tools))
      if (tool) watchTool(installer.check(), session, name, tool);
    const isSame = Object.entries(step.tools).every(([name, tool]) => frame.calls.tools[name] === tool);
    return isSame ? step : { ...step, tools: frame.calls.tools };
  });

  // Every agent has this processor, which waits seconds before a retry unless its signal has aborted.
  installer.hook(processors.StreamErrorRetryProcessor.prototype, 'processAPIError', ({ session }, proceed, [event]) => {
    const isOwnFailure = session.replies || (session.replayer && !session.replayer.mayRecord);
    return proceed(isOwnFailure ? { ...event, abortSignal: AbortSignal.abort() } : event);
  });
}
