// Patches `Agent.prototype.addRequest` and `ClientRequest.prototype.onSocket` of `node:http`, which `node:https` shares.
// Clients such as axios, node-fetch and ws never call `fetch`, and would otherwise reach a model from an offline run.
import type { ClientRequest } from 'node:http';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';

/** No socket can have this path. */
const NOWHERE = '/dev/null/agent-matchers';

const checked = shared('checked-requests', () => new WeakSet<ClientRequest>());

/** An error refuses the request. With `'mock-only'` a mock server may answer it, but it gets no real socket. */
type Check = (request: ClientRequest, hasAgent: boolean) => Error | 'mock-only' | undefined;

/** Call this for each run: msw 3 puts Node's own methods back when its server closes. */
export function patchNodeHttp(check: Check): void {
  const { Agent, ClientRequest } = process.getBuiltinModule('node:http');
  const checkOnce: Check = (request, hasAgent) => {
    if (checked.has(request)) return undefined;
    checked.add(request);
    return check(request, hasAgent);
  };
  intercept(Agent.prototype, 'addRequest', (proceed, [request, options, ...rest]) => {
    const verdict = checkOnce(request, true);
    if (typeof verdict === 'object') throw verdict;
    return proceed(request, verdict ? { ...options, socketPath: NOWHERE } : options, ...rest);
  });
  // A client that makes its own connection, as a WebSocket does, has no agent.
  intercept<ClientRequest>(ClientRequest.prototype, 'onSocket', (proceed, args, request) => {
    const verdict = checkOnce(request, false);
    if (typeof verdict === 'object') request.destroy(verdict);
    return proceed(...args);
  });
}
