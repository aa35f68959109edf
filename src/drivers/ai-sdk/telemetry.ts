import { activeScope } from '../../run/scope.ts';
import type { Session } from '../../run/session.ts';
import type { Dialect } from './dialect.ts';
import { Loop } from './loop.ts';
import type { EndEvent, ModelCallEvent, StartEvent, StepResult, ToolStartEvent } from './types.ts';

/** Only ai 7 says which call an event belongs to. */
type Listener<Event> = ((event: Event & { callId?: string }) => unknown) | undefined;

const TEXT_OPERATIONS = [undefined, 'ai.generateText', 'ai.streamText'];

/** Registers our listeners with the AI SDK's global telemetry hook, ahead of any other. */
export function watchAiSdk(ours: object): void {
  const holder = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
  const registered = holder.AI_SDK_TELEMETRY_INTEGRATIONS ?? [];
  // Only the first listener runs in the loop's own async context, which @deepagents/agent's roles must change.
  if (registered[0] !== ours)
    holder.AI_SDK_TELEMETRY_INTEGRATIONS = [ours, ...registered.filter((other) => other !== ours)];
}

function loopsIn(session: Session): Map<unknown, Loop> {
  return session.slot('ai-sdk-loops', () => new Map());
}

/**
 * The SDK reads all listeners at once for each call, in the caller's scope, so getters can hand every call listeners of
 * its own. Outside a run they hand out none. ai 6 reads `onStart` first, which makes up for its lack of a call id.
 */
export function integration(dialect: Dialect): object {
  let ownId = {};
  const listener = <Event>(handle: (loop: Loop, event: Event) => unknown, onlyIn?: 6): Listener<Event> => {
    const session = activeScope()?.session;
    const id = ownId;
    if (!session) return undefined;
    return (event) => {
      const loop = loopsIn(session).get(onlyIn ? id : (event.callId ?? id));
      return loop && handle(loop, event);
    };
  };
  return {
    get onStart(): Listener<StartEvent> {
      const scope = activeScope();
      const id = {};
      ownId = id;
      if (!scope) return undefined;
      return (event) => {
        if (!TEXT_OPERATIONS.includes(event.operationId)) return undefined;
        const loop = new Loop(scope, dialect);
        loopsIn(scope.session).set(event.callId ?? id, loop);
        return loop.started(event);
      };
    },
    get onStepStart() {
      return listener<StartEvent>((loop, event) => loop.stepStarted(event));
    },
    get onToolCallStart() {
      return listener<ToolStartEvent>((loop, event) => loop.toolStarting(event));
    },
    get onToolExecutionStart() {
      return listener<ToolStartEvent>((loop, event) => loop.toolStarting(event));
    },
    get onStepFinish() {
      return listener<StepResult>((loop, event) => loop.stepFinished(event), 6);
    },
    get onStepEnd() {
      return listener<StepResult>((loop, event) => loop.stepFinished(event));
    },
    get onFinish() {
      return listener<EndEvent>((loop, event) => loop.finished(event));
    },
    get onEnd() {
      return listener<EndEvent>((loop, event) => loop.finished(event));
    },
    get onError() {
      return listener<{ error: unknown }>((loop, { error }) => loop.failed(error));
    },
    get executeLanguageModelCall(): Listener<ModelCallEvent> {
      const session = activeScope()?.session;
      return session && ((event) => loopsIn(session).get(event.callId)?.callModel(event) ?? event.execute());
    },
  };
}
