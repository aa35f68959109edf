import { scopes } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { isObject } from '../trace/values.ts';
import { isCertainPath } from './request.ts';

const DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

interface Dispatch {
  method: string;
  path: string;
  headers?: unknown;
}

/** `isUsed` once the app has asked for msw handlers, which can answer `node:http` requests. `answers` counts theirs. */
export const msw = shared('msw', () => ({ isUsed: false, answers: 0 }));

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
      escapingFrom(args[0])?.refuse(
        `A model request to ${pathnameOf(args[0].path)} was not sent, since its client uses ${EARLY_FETCH}.`,
      );
      return proceed(...args);
    });
  }
  intercept(process.getBuiltinModule('node:http').Agent.prototype, 'addRequest', (proceed, args) => {
    const [request] = args;
    const { method, path } = request;
    const session = escapingFrom({ method, path, headers: request.getHeaders() });
    const { isUsed, answers } = msw;
    if (session && !isUsed)
      session.refuse(`A model request to ${pathnameOf(path)} was not sent, since its client uses ${NODE_HTTP}.`);
    // Nothing tells whether a server with those handlers is listening, until a response comes without them.
    if (session)
      request.prependListener('response', () => {
        if (msw.answers === answers)
          session.stop(
            new UsageError(
              `A model request to ${pathnameOf(path)} went out, since its client uses ${NODE_HTTP} that is listening.`,
            ),
          );
      });
    return proceed(...args);
  });
}

/** The run that should have answered this request. The body is a stream by now, so only the path and headers can tell. */
function escapingFrom({ method, path, headers }: Dispatch): Session | undefined {
  const scope = scopes.getStore();
  if (!scope || scope.isForwarding || method !== 'POST' || !(scope.session.replies || scope.session.replayer))
    return undefined;
  return isCertainPath(pathnameOf(path)) || JSON.stringify(headers ?? '').includes('"anthropic-version"')
    ? scope.session
    : undefined;
}

function pathnameOf(path: string): string {
  return path.replace(/\?.*/s, '');
}
