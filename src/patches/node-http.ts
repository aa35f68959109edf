// Patches `Agent.prototype.addRequest` and `ClientRequest.prototype.onSocket` of `node:http`, which `node:https` shares.
// Clients such as axios, node-fetch and ws never call `fetch`, and would otherwise reach a model from an offline run.

import type { ClientRequest } from 'node:http';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';
import { interceptBuiltIn } from './built-ins.ts';

/** No socket can have this path. */
const NOWHERE = '/dev/null/agent-matchers';

const checked = shared('checked-requests', () => new WeakSet<ClientRequest>());

/** An error refuses the request. With `'mock-only'` a mock server may answer it, but it gets no real socket. */
type Check = (request: ClientRequest, canDivert: boolean) => Error | 'mock-only' | undefined;

/** Call this for each run: msw 3 puts Node's own methods back when its server closes. */
export function patchNodeHttp(check: Check): void {
  const { Agent, ClientRequest } = process.getBuiltinModule('node:http');
  const checkOnce: Check = (request, canDivert) => {
    if (checked.has(request)) return undefined;
    checked.add(request);
    return check(request, canDivert);
  };
  interceptBuiltIn<object>(
    'http.addRequest',
    Agent.prototype,
    'addRequest',
    (proceed, [request, options, ...rest], agent) => {
      // A proxy's agent makes its own sockets, wherever the options point.
      const verdict = checkOnce(
        request,
        Reflect.get(agent, 'createSocket') === Reflect.get(Agent.prototype, 'createSocket'),
      );
      if (typeof verdict === 'object') throw verdict;
      return proceed(request, verdict ? { ...options, socketPath: NOWHERE } : options, ...rest);
    },
  );
  // A client that makes its own connection, as a WebSocket does, has no agent.
  interceptBuiltIn<ClientRequest>('http.onSocket', ClientRequest.prototype, 'onSocket', (proceed, args, request) => {
    const verdict = checkOnce(request, false);
    if (typeof verdict === 'object') request.destroy(verdict);
    return proceed(...args);
  });
}

/** Shows `check` the first chunk of a request's body before anything is written. An error refuses the request. */
export function checkFirstChunk(request: ClientRequest, check: (text: string) => Error | undefined): void {
  let isChecked = false;
  for (const method of ['write', 'end'])
    intercept(request, method, (proceed, args) => {
      const refusal = isChecked ? undefined : check(String(args[0] ?? ''));
      isChecked = true;
      return refusal ? request.destroy(refusal) : proceed(...args);
    });
}
