// Patches `dispatch` of undici's global dispatcher, and subscribes to undici's diagnostics channels. A client that kept
// the original `fetch`, or has a dispatcher of its own, would otherwise reach a model from an offline run.

import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { isBun } from '../support/bun.ts';
import { isObject } from '../trace/values.ts';
import { interceptBuiltIn, setHandler } from './built-ins.ts';

const DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

export interface UndiciRequest {
  method: string;
  origin?: unknown;
  path: string;
  headers?: unknown;
}

/** `refusalOf` gives the error for a request that must not go out. Call this for each run: apps replace the dispatcher. */
export function patchUndici(refusalOf: (request: UndiciRequest, isGlobal: boolean) => Error | undefined): void {
  // Node creates the dispatcher, which its own `fetch` looks up for each request, when something of `fetch` is first used.
  if (!DISPATCHERS.some((key) => key in globalThis)) new Headers();
  for (const dispatcher of DISPATCHERS.map((key) => Reflect.get(globalThis, key)).filter(isObject))
    interceptBuiltIn('undici.dispatch', dispatcher, 'dispatch', (proceed, args) => {
      const refusal = refusalOf(args[0], true);
      if (refusal) throw refusal;
      return proceed(...args);
    });
  // Every copy of undici publishes to these channels. A subscriber cannot throw, but it can close the socket in time.
  setHandler('undici.channels', refusalOf, (current) => {
    const refusals = new WeakMap<object, Error | undefined>();
    subscribe('undici:request:create', (message) => {
      const { request } = message as { request: UndiciRequest };
      const refusal = current()(request, isBun);
      refusals.set(request, refusal);
      // Bun's own `fetch` publishes here too, and has no socket to close. It reads the headers next, and rejects if that throws.
      if (isBun && refusal) Reflect.defineProperty(request, 'headers', { get: () => raise(refusal) });
    });
    subscribe('undici:client:sendHeaders', (message) => {
      const { request, socket } = message as { request: UndiciRequest; socket: Socket };
      if (!isBun && refusals.get(request)) socket.destroy(refusals.get(request));
    });
  });
}

function raise(error: Error): never {
  throw error;
}
