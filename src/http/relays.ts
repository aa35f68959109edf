import type { ModelRequest } from '../session/replayer.ts';
import { type Scope, scopes } from '../session/scope.ts';
import { shared } from '../support/shared.ts';
import { textsIn } from '../trace/sent-text.ts';

// The app may send its model requests through a proxy of its own in this process. What that proxy sends on has no async
// context, but it is the same model call, and must not count twice.

export const LOOPBACK: RegExp = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** The requests that a run has sent to this machine, and that have no response yet. */
const inFlight = shared('requests-in-flight', () => new Map<ModelRequest, Scope>());

/** Sends a request on to the network, past our own hooks. */
export async function forward(scope: Scope, request: ModelRequest): Promise<Response> {
  if (LOOPBACK.test(request.url.hostname)) inFlight.set(request, scope);
  try {
    return await scopes.run({ ...scope, isForwarding: true }, request.send);
  } finally {
    inFlight.delete(request);
  }
}

/** The scope of the request that this one passes on to another address, if it does. */
export function relayedFrom({ url, body }: ModelRequest): Scope | undefined {
  if (inFlight.size === 0 || scopes.getStore()?.session.hasEnded === false) return undefined;
  const texts = new Set(textsIn(body).map(({ content }) => content));
  for (const [sent, scope] of inFlight) {
    const prompt = textsIn(sent.body).filter(({ role }) => role !== 'system');
    if (sent.url.href !== url.href && prompt.length > 0 && prompt.every(({ content }) => texts.has(content)))
      return scope;
  }
  return undefined;
}
