// Patches `request` of HTTP/2 client sessions. gRPC clients use them, and would otherwise reach a model from an
// offline run.

import { intercept } from '../support/intercept.ts';
import { setHandler } from './built-ins.ts';

/** `refusalOf` gives the error for a request that must not go out. */
export function patchHttp2(refusalOf: (headers: Record<string, string | undefined>) => Error | undefined): void {
  setHandler('http2', refusalOf, (current) => {
    // Node does not export the class of its sessions, so one is opened over no socket.
    const { PassThrough } = process.getBuiltinModule('node:stream');
    const createConnection = () => Object.assign(new PassThrough(), { connecting: true });
    const probe = process.getBuiltinModule('node:http2').connect('http://localhost', { createConnection });
    probe.destroy();
    intercept(Object.getPrototypeOf(probe), 'request', (proceed, args) => {
      const refusal = current()(args[0] ?? {});
      if (refusal) throw refusal;
      return proceed(...args);
    });
  });
}
