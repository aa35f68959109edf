import { activeScope, type Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { ownerOf } from '../../support/intercept.ts';
import { shared } from '../../support/shared.ts';
import { type Fields, isThenable } from '../../trace/values.ts';
import { isAgentCall } from './agent.ts';
import { scopedCallbacks, stepModels } from './callbacks.ts';
import { allowsSystemMessages } from './conversation.ts';
import { observeModel } from './model-gate.ts';
import { markObjectCall } from './objects.ts';
import { hidesCall, tracedTelemetry } from './telemetry.ts';
import type { CallOptions, Prepared, PrepareStep } from './types.ts';

/** Options that apps seldom set, and that `generateText` and `streamText` read before `telemetry`. Any one will do. */
const AI_7_OPTIONS = ['experimental_steering', 'experimental_toolCallers', 'experimental_sandbox'];
const AI_6_OPTION = 'experimental_activeTools';
/** In ai 6, `streamText` reads only this one before `prepareStep`. */
const EARLY_OPTION = 'experimental_output';

/** Only `generateObject` and `streamObject` read this one, and before `providerOptions`. */
const OBJECT_OPTION = 'experimental_repairText';

const state = shared('ai-sdk-call-options', () => ({
  isHooked: false,
  hasSeenAgent: false,
  pending: new WeakSet<object>(),
}));

/**
 * An ES module's functions cannot be wrapped, and ai 7 lets a call shut out every listener. But an option that the app
 * left out is looked up on `Object.prototype`, where a getter receives all the options. It gives `undefined`, as before.
 */
export function hookCallOptions(): void {
  if (state.isHooked) return;
  state.isHooked = true;
  for (const key of [...AI_7_OPTIONS, AI_6_OPTION, EARLY_OPTION, OBJECT_OPTION]) {
    Reflect.defineProperty(Object.prototype, key, {
      configurable: true,
      get(this: CallOptions): undefined {
        const scope = activeScope();
        if (!scope || !Object.hasOwn(this, 'model')) return;
        if (key === OBJECT_OPTION) traceObjectCall(this);
        else if (key === EARLY_OPTION) watchStepModels(this, observe);
        else if (key === AI_6_OPTION) traceOnAi6(this, scope);
        else if (!state.pending.has(this)) traceOnAi7(this, scope);
      },
      set(this: object, value: unknown): void {
        Reflect.defineProperty(this, key, { value, configurable: true, enumerable: true, writable: true });
      },
    });
  }
}

function observe(model: CallOptions['model']): boolean {
  return typeof model === 'object' && observeModel(model);
}

function traceObjectCall(options: CallOptions): void {
  if (observe(options.model)) overrideOnce(options, 'providerOptions', markObjectCall(options));
}

/** Whether a run has seen a call that an agent made, which passes its `id` on among the options. */
export function hasSeenAgent(): boolean {
  return state.hasSeenAgent;
}

function traceOnAi6(options: CallOptions, scope: Scope): void {
  state.hasSeenAgent ||= options.id !== undefined;
  if (!isAgentCall(options.tools)) observe(options.model);
  for (const [name, callback] of scopedCallbacks(options as Fields, { ...scope }, false))
    overrideOnce(options, name, callback);
}

function traceOnAi7(options: CallOptions, outer: Scope): void {
  const { session, parent } = outer;
  const scope = { ...outer };
  for (const [name, callback] of scopedCallbacks(options as Fields, scope, true)) overrideOnce(options, name, callback);
  watchStepModels(options, (model) => stepModels.set(scope, model));
  const own = options.telemetry ?? options.experimental_telemetry;
  const telemetry = tracedTelemetry(own, options, scope);
  if (!parent && allowsSystemMessages(session)) overrideOnce(options, 'allowSystemInMessages', true);
  if (overrideOnce(options, 'telemetry', telemetry, () => state.pending.delete(options))) state.pending.add(options);
  else if (hidesCall(own)) refuseHidden(session);
}

/** Tells `onModel` of the model that a bare call's `prepareStep` leaves each step with. */
function watchStepModels(options: CallOptions, onModel: (model: CallOptions['model']) => unknown): void {
  const own = options.prepareStep ?? options.experimental_prepareStep;
  if (!own || isAgentCall(options.tools)) return;
  const note = (prepared: Prepared | undefined): Prepared | undefined => {
    onModel(prepared?.model ?? options.model);
    return prepared;
  };
  const prepareStep: PrepareStep = (step) => {
    const prepared = own(step);
    return isThenable(prepared) ? Promise.resolve(prepared).then(note) : note(prepared);
  };
  overrideOnce(options, 'prepareStep', prepareStep);
}

/** For each option that is overridden: what gives its value and restores it, by the object that it is on. */
const overrides = new Map<string, { takers: WeakMap<object, () => unknown>; get(this: object): unknown }>();

/** The SDK reads each option once, within this tick. That read puts the app's object back as it was. */
function overrideOnce(options: object, key: string, value: unknown, onRead?: () => void): boolean {
  const { takers, get } = overrides.get(key) ?? overrideFor(key);
  const own = Object.getOwnPropertyDescriptor(options, key);
  if (!Reflect.defineProperty(options, key, { configurable: true, get })) return false;
  const earlier = takers.get(options);
  takers.set(options, () => {
    if (own) Object.defineProperty(options, key, own);
    else Reflect.deleteProperty(options, key);
    if (earlier) takers.set(options, earlier);
    else takers.delete(options);
    onRead?.();
    return value;
  });
  return true;
}

/** All calls share one getter, since a getter of its own would keep a run from being collected while young. */
function overrideFor(key: string): NonNullable<ReturnType<typeof overrides.get>> {
  const takers = new WeakMap<object, () => unknown>();
  function get(this: object): unknown {
    return takers.get(ownerOf(this, key) ?? this)?.();
  }
  overrides.set(key, { takers, get });
  return { takers, get };
}

function refuseHidden(session: Session): never {
  return session.refuse(
    'A generateText or streamText call has frozen options, whose `telemetry` hides it from the trace. It was not made. ' +
      'Leave the options unfrozen.',
  );
}
