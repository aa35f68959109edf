import { activeScope, type Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { shared } from '../../support/shared.ts';
import { isObject } from '../../trace/values.ts';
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
        if (key !== AI_6_OPTION) traceCall(this, scope);
        else if (isObject(this.model)) observeModel(this.model);
      },
      set(this: object, value: unknown): void {
        Reflect.defineProperty(this, key, { value, configurable: true, enumerable: true, writable: true });
      },
    });
  }
}

function traceCall(options: CallOptions, { session, parent }: Scope): void {
  if (state.pending.has(options)) return;
  const own = options.telemetry ?? options.experimental_telemetry;
  const telemetry = tracedTelemetry(own, options);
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
