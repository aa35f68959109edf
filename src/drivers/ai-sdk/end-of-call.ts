import { at } from '../../trace/values.ts';
import type { Telemetry } from './types.ts';

interface Tracer {
  startActiveSpan(name: string, options: object, work: (span: object) => Promise<unknown>): Promise<unknown>;
}

const NO_SPAN = new Proxy({}, { get: () => () => {} });

/** Telemetry settings whose tracer calls `onEnd` before `generateText` returns. The app's own tracer gets its spans as before. */
export function withEndOfCall(settings: Telemetry | undefined, onEnd: () => Promise<void>): object {
  const provider = at(Reflect.get(globalThis, Symbol.for('opentelemetry.js.api.1')), 'trace') as
    | { getTracer(name: string): Tracer }
    | undefined;
  const appTracer = settings?.isEnabled ? ((at(settings, 'tracer') as Tracer) ?? provider?.getTracer('ai')) : undefined;
  const tracer: Tracer = {
    async startActiveSpan(name, options, work) {
      const result = await (appTracer ? appTracer.startActiveSpan(name, options, work) : work(NO_SPAN));
      if (name === 'ai.generateText') await onEnd();
      return result;
    },
  };
  return { ...settings, ...(!appTracer && { recordInputs: false, recordOutputs: false }), isEnabled: true, tracer };
}
