import { activeScope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { intercept } from '../../support/intercept.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { Invocation } from './invocation.ts';
import { sessionWithoutDriver } from './requests-only.ts';
import { Turn } from './turn.ts';
import type { Framework } from './types.ts';

export const TRACER: symbol = Symbol.for('openai.agents.core.traceProvider');

const isOffline = (): boolean => scopes.getStore()?.session.isOffline === true;

/**
 * All copies of the framework share one tracer, and ask it for a span before an agent's model or tools run, also where
 * tracing is off. That is the only sign of an agent from a copy that we have not hooked.
 */
export function watchSpans(tracer: unknown = Reflect.get(globalThis, TRACER)): void {
  if (!isObject(tracer)) return;
  intercept(tracer, 'createSpan', (proceed, [options, ...rest]) => {
    const { type, name = '' } = options.data;
    const scope = sessionWithoutDriver() ? undefined : activeScope();
    const session = scope?.session;
    if (session && type === 'agent' && !Invocation.current()?.knownAgents.has(name)) refuseOtherCopy(session, name);
    // Older releases resume a saved state without a span for its agent.
    if (session && type === 'function' && !scope?.call && !Invocation.current() && session.stubs.get(name))
      refuseOtherCopy(session, name);
    const span = proceed(isOffline() ? { ...options, disabled: true } : options, ...rest);
    // The Chat Completions model gives its span a usage only where it throws.
    if (type === 'generation') Turn.current()?.failedReplies.push((span as { spanData: object }).spanData);
    return span;
  });
}

export function refuseOtherCopy(session: Session, agent: string): never {
  return session.refuse(
    `${printName(agent)} runs on a second copy of @openai/agents, which can be neither traced nor stubbed. ` +
      "Keep one copy (npm dedupe), and leave it out of Vitest's server.deps.inline.",
  );
}

/** The framework sends its traces to its vendor by default. Those of a run with a script or a cassette are never made. */
export function disableVendorTracing(tracer: object, { NoopTrace }: Framework): void {
  intercept(tracer, 'createTrace', (proceed, args) => (isOffline() ? new NoopTrace() : proceed(...args)));
  watchSpans(tracer);
}
