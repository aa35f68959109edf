import { subscribe } from 'node:diagnostics_channel';
import { errorMonitor } from 'node:events';
import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { isObject } from '../trace/values.ts';
import { dropEarlierBans, type Escape, escapeOf, stopFor } from './escapes.ts';
import type { RequestHead } from './request.ts';

const DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));
/** No socket can have this path. */
const NOWHERE = '/dev/null/agent-matchers';

/** A request as undici has it. */
interface Dispatch extends Omit<RequestHead, 'host'> {
  origin?: unknown;
}

/** `isUsed` once the app has asked for msw handlers, which can answer `node:http` requests. `answers` counts theirs. */
export const msw = shared('msw', () => ({ isUsed: false, answers: 0 }));

const once = shared('escape-guard', () => ({ isGuarded: false }));
const checked = shared('checked-requests', () => new WeakSet<ClientRequest>());

const OUR_FETCH = "the `fetch` that 'agent-matchers' exports";
const EARLY_FETCH = `a fetch that it took before agent-matchers was set up. Build the client after the set-up file has run, or give it ${OUR_FETCH}`;
const OWN_DISPATCHER = `an undici dispatcher of its own. Give it ${OUR_FETCH}`;
const NODE_HTTP = "node:http. Add modelHandlers() from 'agent-matchers/msw' to an msw server";
const HTTP2 = 'node:http2. Give it a transport that uses fetch';

/** Watches the transports below our `fetch`, for model requests that must not go out. */
export function guardEscapes(): void {
  dropEarlierBans();
  // Node creates the dispatcher, which its own `fetch` looks up for each request, when something of `fetch` is first used.
  if (!DISPATCHERS.some((key) => key in globalThis)) new Headers();
  // An app may replace the dispatcher at any time.
  for (const key of DISPATCHERS) {
    const dispatcher: unknown = Reflect.get(globalThis, key);
    if (!isObject(dispatcher)) continue;
    intercept(dispatcher, 'dispatch', (proceed, args) => {
      refuse(escapeOf(headOf(args[0]), EARLY_FETCH));
      return proceed(...args);
    });
  }
  // msw 3 puts Node's own methods back when its server closes.
  guardNodeHttp();
  if (once.isGuarded) return;
  once.isGuarded = true;
  guardOtherDispatchers();
  guardHttp2();
}

function refuse(found: Escape | undefined): void {
  if (found) throw stopFor(found);
}

function headOf({ method, origin, path, headers }: Dispatch): RequestHead {
  return { method, path, headers, host: String(origin).replace(/^\w+:\/\/|\/$/g, '') };
}

/** Every copy of undici publishes to these channels. A subscriber cannot throw, but it can close the socket in time. */
function guardOtherDispatchers(): void {
  const refused = new WeakMap<object, UsageError>();
  subscribe('undici:request:create', (message) => {
    const { request } = message as { request: Dispatch };
    const found = escapeOf(headOf(request), OWN_DISPATCHER);
    if (found) refused.set(request, stopFor(found));
  });
  subscribe('undici:client:sendHeaders', (message) => {
    const { request, socket } = message as { request: Dispatch; socket: Socket };
    if (refused.has(request)) socket.destroy(refused.get(request));
  });
}

let http: typeof import('node:http') | undefined;

function guardNodeHttp(): void {
  http ??= process.getBuiltinModule('node:http');
  const { Agent, ClientRequest } = http;
  const check = (request: ClientRequest): Escape | undefined => {
    if (checked.has(request)) return undefined;
    checked.add(request);
    const { method, host, path } = request;
    return escapeOf({ method, host, path, headers: request.getHeaders() }, NODE_HTTP);
  };
  intercept(Agent.prototype, 'addRequest', (proceed, [request, options, ...rest]) => {
    const found = check(request);
    const session = found?.session;
    if (!found || !msw.isUsed || !(session?.replies || session?.replayer)) {
      refuse(found);
      return proceed(request, options, ...rest);
    }
    // Nothing tells whether a server with our handlers is listening. If none is, the request must find no socket.
    const { answers } = msw;
    const stopUnlessAnswered = (message: string) => (): void => {
      if (msw.answers === answers) session.stop(new UsageError(message.replace(/\.$/, ' that is listening.')));
    };
    request.prependListener('response', stopUnlessAnswered(found.error.message.replace('was not sent', 'went out')));
    request.on(errorMonitor, stopUnlessAnswered(found.error.message));
    return proceed(request, { ...options, socketPath: NOWHERE }, ...rest);
  });
  // A client that makes its own connection, as a WebSocket does, has no agent.
  intercept<ClientRequest>(ClientRequest.prototype, 'onSocket', (proceed, args, request) => {
    const found = check(request);
    if (found) request.destroy(stopFor(found));
    return proceed(...args);
  });
}

/** gRPC and the AWS SDK use HTTP/2. Node does not export the class of its sessions, so one is opened over no socket. */
function guardHttp2(): void {
  const { PassThrough } = process.getBuiltinModule('node:stream');
  const createConnection = () => Object.assign(new PassThrough(), { connecting: true });
  const probe = process.getBuiltinModule('node:http2').connect('http://localhost', { createConnection });
  probe.destroy();
  intercept(Object.getPrototypeOf(probe), 'request', (proceed, args) => {
    const headers = args[0] ?? {};
    const [method = 'GET', host = '', path = '/'] = [headers[':method'], headers[':authority'], headers[':path']];
    refuse(escapeOf({ method, host, path, headers }, HTTP2));
    return proceed(...args);
  });
}
