import type { ModelRequest } from '../session/replayer.ts';
import { type Scope, scopes } from '../session/scope.ts';
import { intercept } from '../support/intercept.ts';
import { isObject } from '../trace/values.ts';
import { isPossiblePath, modelBody } from './request.ts';

type Fetch = typeof globalThis.fetch;

/** Puts our wrapper in front of the global `fetch`, unless it is there. Mock servers replace `fetch`, so each run asks. */
export function interceptFetch(): void {
  intercept(globalThis, 'fetch', (proceed, args) =>
    route(args[0], args[1], () => proceed(...args) as Promise<Response>),
  );
}

/**
 * The `fetch` that scripts and cassettes answer, for a client that keeps the one it is built with. Outside a run it is
 * the global `fetch`.
 *
 * @example
 * const client = new OpenAI({ fetch });
 */
export const fetch: Fetch = (input, init) => route(input, init, () => globalThis.fetch(input, init));

function route(
  input: Parameters<Fetch>[0],
  init: RequestInit | undefined,
  send: () => Promise<Response>,
): Promise<Response> {
  const scope = scopes.getStore();
  if (!scope || scope.isForwarding) return send();
  const given = isObject(input) && 'url' in input ? (input as Request) : undefined;
  const address = given?.url ?? String(input);
  if ((init?.method ?? given?.method)?.toUpperCase() !== 'POST' || !URL.canParse(address)) return send();
  const url = new URL(address);
  if (!scope.modelCall && !isPossiblePath(url.pathname)) return send();

  const parts = { url, headers: init?.headers ?? given?.headers, signal: init?.signal ?? given?.signal, send };
  return textOf(init?.body, given).then((text) => {
    const body = modelBody(url.pathname, text, scope.modelCall !== undefined);
    return body ? serveIn(scope, { ...parts, body }) : send();
  });
}

async function textOf(body: RequestInit['body'], request: Request | undefined): Promise<string> {
  if (typeof body === 'string') return body;
  if (body === undefined) return (await request?.clone().text()) ?? '';
  // Reading a stream would take it from the request.
  return ArrayBuffer.isView(body) || (isObject(body) && 'size' in body) ? new Response(body).text() : '';
}

let serving: Promise<typeof import('./serve.ts')> | undefined;

/** The wire formats load with the first model request. */
export async function serveIn(scope: Scope, request: ModelRequest): Promise<Response> {
  serving ??= import('./serve.ts');
  const send = (): Promise<Response> => scopes.run({ ...scope, isForwarding: true }, request.send);
  return (await serving).serve(scope, { ...request, send });
}
