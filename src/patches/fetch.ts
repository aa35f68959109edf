// Patches the global `fetch`, through which nearly every provider's client sends its requests. It is where a script or a
// cassette answers them, and where a live run reads them.
import { intercept } from '../support/intercept.ts';

/** Answers a call of `fetch`. `send` makes the call as the app gave it. */
export type FetchHandler = (
  input: Parameters<typeof fetch>[0],
  init: RequestInit | undefined,
  send: () => Promise<Response>,
) => Promise<Response>;

export function patchFetch(handle: FetchHandler): void {
  intercept(globalThis, 'fetch', (proceed, args) =>
    handle(args[0], args[1], () => proceed(...args) as Promise<Response>),
  );
}
