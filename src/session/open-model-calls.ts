import { maskPath } from '../trace/credentials.ts';
import { textsIn } from '../trace/sent-text.ts';
import { refuseUnowned } from './owners.ts';
import type { ModelRequest } from './replayer.ts';
import { type Scope, scopes } from './scope.ts';
import { perSession, runsInProgress } from './session.ts';

// A model may be given a `fetch` that queues its requests, which then have no context, or that of an earlier request.

const scopesIn = perSession('model-call-scopes', () => new Set<Scope>());

/** Notes the scope in which a real model is about to answer a step. */
export function openModelCall(scope: Scope): void {
  const open = scopesIn(scope.session);
  for (const other of open) if (!isOpen(other) || other.modelCall?.step === scope.modelCall?.step) open.delete(other);
  open.add(scope);
}

/** The model call whose prompt a request holds, where the request is in another's context or in none. */
export function modelCallBehind({ url, body }: ModelRequest): Scope | undefined {
  const scope = scopes.getStore();
  if (scope && !scope.modelCall && !scope.session.hasEnded) return undefined;
  const others = [...runsInProgress].flatMap((run) => [...scopesIn(run)]).filter((one) => one !== scope && isOpen(one));
  if (others.length === 0) return undefined;
  const texts = textsIn(body).map(({ content }) => content);
  const sent = [texts.join(''), texts.join('\n')].join();
  const fits = ({ modelCall }: Scope): boolean =>
    modelCall?.step.prompt.messages.every(
      ({ role, content }) => !/system|user/.test(role) || sent.includes(content),
    ) === true;
  if (scope && isOpen(scope) && fits(scope)) return undefined;
  const [owner, ...rivals] = others.filter(fits);
  if (!owner || rivals.length === 0) return owner;
  const sessions = [owner, ...rivals].map(({ session }) => session);
  return scope
    ? undefined
    : refuseUnowned(sessions, `A model request to ${maskPath(url.pathname)}`, 'several model calls');
}

function isOpen({ modelCall }: Scope): boolean {
  return modelCall !== undefined && modelCall.step.span.status !== 'ok' && modelCall.step.isLatest;
}
