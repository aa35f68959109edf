import { intercept } from '../drivers/intercept.ts';
import { scopes } from '../run/scope.ts';
import { shared } from '../run/shared.ts';
import { isObject } from '../trace/values.ts';
import { isCertainPath } from './request.ts';

const DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

interface Dispatch {
  method: string;
  path: string;
  headers?: unknown;
}

/** Set once the app has asked for msw handlers, which answer `node:http` requests. */
export const msw = shared('msw', () => ({ isUsed: false }));

const EARLY_FETCH =
  "a fetch that it took before agent-matchers was set up. Build the client after the set-up file has run, or give it the `fetch` that 'agent-matchers' exports";
const NODE_HTTP = "node:http. Add modelHandlers() from 'agent-matchers/msw' to an msw server";

/** Refuses the model requests that get past our `fetch`, where a script or a cassette should have answered them. */
export function guardEscapes(): void {
  // Node creates the dispatcher, which its own `fetch` looks up for each request, when something of `fetch` is first used.
  if (!DISPATCHERS.some((key) => key in globalThis)) new Headers();
  for (const key of DISPATCHERS) {
    const dispatcher: unknown = Reflect.get(globalThis, key);
    if (!isObject(dispatcher)) continue;
    intercept(dispatcher, 'dispatch', (proceed, args) => {
      refuseEscape(args[0], EARLY_FETCH);
      return proceed(...args);
    });
  }
  intercept(process.getBuiltinModule('node:http').Agent.prototype, 'addRequest', (proceed, args) => {
    const [request] = args;
    if (!msw.isUsed)
      refuseEscape({ method: request.method, path: request.path, headers: request.getHeaders() }, NODE_HTTP);
    return proceed(...args);
  });
}

/** The body is a stream by now, so only the path and the headers can tell. */
function refuseEscape({ method, path, headers }: Dispatch, way: string): void {
  const scope = scopes.getStore();
  if (!scope || scope.isForwarding || method !== 'POST' || !(scope.session.script || scope.session.tape)) return;
  const [pathname = ''] = path.split('?');
  const isModelRequest =
    isCertainPath(pathname) ||
    /\/v1\/(responses|embeddings)$/.test(pathname) ||
    JSON.stringify(headers ?? '').includes('"anthropic-version"');
  if (!isModelRequest) return;
  scope.session.refuse(`A model request to ${pathname} was not sent, since its client uses ${way}.`);
}
