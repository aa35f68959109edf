import { patchObjectPrototype } from '../../patches/object-prototype.ts';
import { activeScope, type Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { shared } from '../../support/shared.ts';
import { type Fields, isThenable } from '../../trace/values.ts';
import { isAgentCall } from './agent.ts';
import { scopedCallbacks, stepModels } from './callbacks.ts';
import { allowsSystemMessages } from './conversation.ts';
import { observeModel } from './model-gate.ts';
import { markObjectCall } from './objects.ts';
import { AI } from './private-api.ts';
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
  hasSeenAgent: false,
  pending: new WeakSet<object>(),
}));

/** Makes each call of the SDK in a run show us its options, as it reads one that the app left out. */
export function hookCallOptions(): void {
  patchObjectPrototype([...AI_7_OPTIONS, AI_6_OPTION, EARLY_OPTION, OBJECT_OPTION], (holder, key) => {
    const scope = activeScope();
    if (!scope || !isCallOptions(holder)) return;
    if (key === OBJECT_OPTION) traceObjectCall(holder);
    else if (key === EARLY_OPTION) watchStepModels(holder, observe);
    else if (key === AI_6_OPTION) traceOnAi6(holder, scope);
    else if (!state.pending.has(holder)) traceOnAi7(holder, scope);
  });
}

/** Stops the run if a function of the SDK does not read the option that shows us its calls. No call would reveal that. */
export function checkOptionsAreRead(sdk: Fields, isAi6: boolean): void {
  const check = (name: string, option: keyof typeof AI.members): void => {
    // The SDK's own function lists every option, `maxRetries` too. A test's mock of it lists none.
    const source = String(sdk[name]);
    if (source.includes('maxRetries') && !source.includes(option)) AI.missing(option);
  };
  for (const name of ['generateObject', 'streamObject']) check(name, OBJECT_OPTION);
  if (!isAi6) return;
  for (const name of ['generateText', 'streamText']) check(name, AI_6_OPTION);
  check('streamText', EARLY_OPTION);
}

/** An object with a model and no prompt is the app's own settings, from which the app may read any option. */
function isCallOptions(holder: object): holder is CallOptions {
  return Object.hasOwn(holder, 'model') && ('prompt' in holder || 'messages' in holder);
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
  const appTelemetry = options.telemetry ?? options.experimental_telemetry;
  const telemetry = tracedTelemetry(appTelemetry, options, scope);
  if (!parent && allowsSystemMessages(session)) overrideOnce(options, 'allowSystemInMessages', true);
  if (overrideOnce(options, 'telemetry', telemetry, () => state.pending.delete(options))) state.pending.add(options);
  else if (hidesCall(appTelemetry)) refuseHidden(session);
}

/** Tells `onModel` of the model that a bare call's `prepareStep` leaves each step with. */
function watchStepModels(options: CallOptions, onModel: (model: CallOptions['model']) => unknown): void {
  const appPrepareStep = options.prepareStep ?? options.experimental_prepareStep;
  if (!appPrepareStep || isAgentCall(options.tools)) return;
  const note = (prepared: Prepared | undefined): Prepared | undefined => {
    onModel(prepared?.model ?? options.model);
    return prepared;
  };
  const prepareStep: PrepareStep = (step) => {
    const prepared = appPrepareStep(step);
    return isThenable(prepared) ? Promise.resolve(prepared).then(note) : note(prepared);
  };
  overrideOnce(options, 'prepareStep', prepareStep);
}

/**
 * Gives `value` to the next read of an option, which puts the app's object back as it was. The SDK reads each option once,
 * within this tick. If nothing has by then, it was the app that set off our getter, and the object is put back too.
 */
function overrideOnce(options: object, key: string, value: unknown, onRestored?: () => void): boolean {
  const original = Object.getOwnPropertyDescriptor(options, key);
  const restore = (): void => {
    if (Object.getOwnPropertyDescriptor(options, key)?.get !== get) return;
    if (original) Reflect.defineProperty(options, key, original);
    else Reflect.deleteProperty(options, key);
    onRestored?.();
  };
  const get = (): unknown => {
    restore();
    return value;
  };
  const set = (assigned: unknown): void => {
    restore();
    Reflect.set(options, key, assigned);
  };
  Promise.resolve().then(restore);
  return Reflect.defineProperty(options, key, { configurable: true, get, set });
}

function refuseHidden(session: Session): never {
  return session.refuse(
    'A generateText or streamText call has frozen options, whose `telemetry` hides it from the trace. It was not made. ' +
      'Leave the options unfrozen.',
  );
}
