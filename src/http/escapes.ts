import { AsyncLocalStorage } from 'node:async_hooks';
import { modelCallIn, scopes } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import { UsageError } from '../support/usage-error.ts';
import { printName } from '../trace/print.ts';
import { bannedMessage, bans } from './ban.ts';
import { isForProvider, isModelSocket, type RequestHead } from './request.ts';

/** Paths at which a model writes a reply, which would be a step if we could read it. */
const GENERATION = /\/(completions|responses|messages|interactions|converse[\w-]*|language-model)$|GenerateContent$/i;

/** Jest gives each test file its own globals, but Node's modules and our hooks on them serve every file of a worker. */
const HOLDER = AsyncLocalStorage;
const CURRENT_BANS = Symbol.for('agent-matchers.1.current-bans');

/** Ends the bans of earlier test files, whose hooks would take this file's runs for code outside any run. */
export function dropEarlierBans(): void {
  Reflect.set(HOLDER, CURRENT_BANS, bans);
}

/** A model request that got past our `fetch`, and must not go out. */
export interface Escape {
  /** The run that it stops. Absent outside a run. */
  session: Session | undefined;
  error: UsageError;
}

/**
 * Decides on a request that our `fetch` did not see. The body is a stream by now, so only the head can tell. `transport`
 * says what its client uses, and what to do about that.
 */
export function escapeOf(given: RequestHead, transport: string): Escape | undefined {
  const scope = scopes.getStore();
  if (scope ? scope.isForwarding : bans.size === 0 || Reflect.get(HOLDER, CURRENT_BANS) !== bans) return undefined;
  const path = given.path.replace(/\?.*/s, '');
  const isSocket = given.method === 'GET' && isModelSocket(path);
  if (!isSocket && !isForProvider({ ...given, path })) return undefined;
  const session = scope?.session;
  const uses = `its client uses ${isSocket ? 'a WebSocket. Give it a transport over HTTP' : transport}`;
  const refusal = (message: string): Escape => ({ session, error: new UsageError(message) });
  if (session?.replies || session?.replayer) return refusal(`A model request to ${path} was not sent, since ${uses}.`);
  if (bans.size > 0) return refusal(bannedMessage(path));
  if (!scope || modelCallIn(scope) || !(isSocket || GENERATION.test(path))) return undefined;

  const { recorder, options } = scope.session;
  // A stub that names no tool of a framework's agent can only be meant for this code.
  const stub = Object.keys(options.tools ?? {}).find((name) => !recorder.toolNames().has(name));
  if (stub !== undefined)
    return refusal(
      `A model request to ${path} was not sent, since its reply could call ${printName(stub)} past the stub: ${uses}.`,
    );
  if ((options.realTools ?? true) !== true)
    return refusal(
      `A model request to ${path} was not sent, since its reply could call a tool past \`realTools\`: ${uses}.`,
    );
  recorder.noteUnobserved(`A model request to ${path} could not be read, since ${uses}.`);
  return undefined;
}

/** Stops the run of a request that must not go out, and gives the error for its client. */
export function stopFor({ session, error }: Escape): UsageError {
  session?.stop(error);
  return error;
}
