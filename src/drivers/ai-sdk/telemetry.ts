import { scopes } from '../../run/scope.ts';
import { shared } from '../../run/shared.ts';
import type { Dialect } from './dialect.ts';
import { Loop } from './loop.ts';
import type { StartEvent, StepResult, ToolStartEvent } from './types.ts';

type Listener<Event> = ((event: Event) => unknown) | undefined;

/** Registers our listeners with the AI SDK's global telemetry hook, ahead of any other. */
export function watchAiSdk(dialect: Dialect): void {
  const ours = shared('ai-sdk-telemetry', () => integration(dialect));
  const holder = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
  const registered = holder.AI_SDK_TELEMETRY_INTEGRATIONS ?? [];
  // Only the first listener runs in the loop's own async context, which `Loop.stepStarted` must change.
  if (registered[0] !== ours)
    holder.AI_SDK_TELEMETRY_INTEGRATIONS = [ours, ...registered.filter((other) => other !== ours)];
}

/**
 * Events do not say which call they belong to. But the SDK reads all listeners at once for each call, `onStart` first,
 * so getters can hand every call listeners of its own. Outside a run they hand out none.
 */
function integration(dialect: Dialect): object {
  let loop: Loop | undefined;
  const listener = <Event>(handle: (loop: Loop, event: Event) => unknown): Listener<Event> => {
    const own = loop;
    return own && ((event) => handle(own, event));
  };
  return {
    get onStart(): Listener<StartEvent> {
      const scope = scopes.getStore();
      loop = scope && new Loop(scope, dialect);
      return listener((own, event) => own.started(event));
    },
    get onStepStart(): Listener<StartEvent> {
      return listener((own, event) => own.stepStarted(event));
    },
    get onToolCallStart(): Listener<ToolStartEvent> {
      return listener((own, event) => own.toolStarting(event));
    },
    get onStepFinish(): Listener<StepResult> {
      return listener((own, event) => own.stepFinished(event));
    },
    get onFinish(): Listener<unknown> {
      const last = listener((own) => own.finished());
      loop = undefined;
      return last;
    },
  };
}
