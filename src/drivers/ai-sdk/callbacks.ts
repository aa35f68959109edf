import { type Scope, scopes } from '../../session/scope.ts';
import { shared } from '../../support/shared.ts';
import type { Fields } from '../../trace/values.ts';
import type { CallOptions } from './types.ts';

type Callback = (event: object) => unknown;

/** A stream calls these in the context of its reader. */
const LATE = ['onStepFinish', 'onStepEnd', 'onChunk'];
/** ai 6 awaits these before our listeners, which then cannot set the scope of its loop. */
const EARLY = ['experimental_onStart', 'experimental_onStepStart'];

/** In ai 6, the scope that was made for a call, by its start event. */
export const scopesByEvent = shared('ai-sdk-call-scopes', () => new WeakMap<object, Scope>());

/** In ai 7, the model that `prepareStep` has chosen for the current step, by the scope of its call. */
export const stepModels = shared('ai-sdk-step-models', () => new WeakMap<Scope, CallOptions['model']>());

/** Replacements for a call's own callbacks, which make them run in `scope`. */
export function scopedCallbacks(options: Fields, scope: Scope, isAi7: boolean): [string, Callback][] {
  const scoped = LATE.filter((name) => options[name]).map((name): [string, Callback] => {
    const own = options[name] as Callback;
    return [name, (event) => scopes.run(scope, own, event)];
  });
  if (isAi7 || (scoped.length === 0 && !EARLY.some((name) => options[name]))) return scoped;
  const own = options.experimental_onStart as Callback | undefined;
  const onStart: Callback = (event) => {
    scopesByEvent.set(event, scope);
    scopes.enterWith(scope);
    return own?.(event);
  };
  return [...scoped, ['experimental_onStart', onStart]];
}
