import { activeScope, type Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { shared } from '../../support/shared.ts';
import { type Fields, isObject } from '../../trace/values.ts';
import { scopedCallbacks } from './callbacks.ts';
import { allowsSystemMessages } from './conversation.ts';
import { observeModel } from './model-gate.ts';
import { hidesCall, tracedTelemetry } from './telemetry.ts';
import type { CallOptions } from './types.ts';

/** Options that apps seldom set, and that `generateText` and `streamText` read before `telemetry`. Either will do. */
const AI_7_OPTIONS = ['experimental_steering', 'experimental_toolCallers'];
const AI_6_OPTION = 'experimental_activeTools';

const state = shared('ai-sdk-call-options', () => ({ isHooked: false, pending: new WeakSet<object>() }));

/**
 * An ES module's functions cannot be wrapped, and ai 7 lets a call shut out every listener. But an option that the app
 * left out is looked up on `Object.prototype`, where a getter receives all the options. It gives `undefined`, as before.
 */
export function hookCallOptions(): void {
  if (state.isHooked) return;
  state.isHooked = true;
  for (const key of [...AI_7_OPTIONS, AI_6_OPTION]) {
    Reflect.defineProperty(Object.prototype, key, {
      configurable: true,
      get(this: CallOptions): undefined {
        const scope = activeScope();
        if (!scope || !Object.hasOwn(this, 'model')) return;
        if (key === AI_6_OPTION) traceOnAi6(this, scope);
        else if (!state.pending.has(this)) traceOnAi7(this, scope);
      },
      set(this: object, value: unknown): void {
        Reflect.defineProperty(this, key, { value, configurable: true, enumerable: true, writable: true });
      },
    });
  }
}

function traceOnAi6(options: CallOptions, scope: Scope): void {
  if (isObject(options.model)) observeModel(options.model);
  for (const [name, callback] of scopedCallbacks(options as Fields, { ...scope }, false))
    overrideOnce(options, name, callback);
}

function traceOnAi7(options: CallOptions, outer: Scope): void {
  const { session, parent } = outer;
  const scope = { ...outer };
  for (const [name, callback] of scopedCallbacks(options as Fields, scope, true)) overrideOnce(options, name, callback);
  const own = options.telemetry ?? options.experimental_telemetry;
  const telemetry = tracedTelemetry(own, options, scope);
  if (!parent && allowsSystemMessages(session)) overrideOnce(options, 'allowSystemInMessages', true);
  if (overrideOnce(options, 'telemetry', telemetry, () => state.pending.delete(options))) state.pending.add(options);
  else if (hidesCall(own)) refuseHidden(session);
}

/** The SDK reads each option once, within this tick. That read puts the app's object back as it was. */
function overrideOnce(options: object, key: string, value: unknown, onRead?: () => void): boolean {
  const own = Object.getOwnPropertyDescriptor(options, key);
  const get = (): unknown => {
    if (own) Object.defineProperty(options, key, own);
    else Reflect.deleteProperty(options, key);
    onRead?.();
    return value;
  };
  return Reflect.defineProperty(options, key, { configurable: true, get });
}

function refuseHidden(session: Session): never {
  return session.refuse(
    'A generateText or streamText call has frozen options, whose `telemetry` hides it from the trace. It was not made. ' +
      'Leave the options unfrozen.',
  );
}
