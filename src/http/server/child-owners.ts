import { refuseLateWork } from '../../session/late-work.ts';
import { isLost } from '../../session/owners.ts';
import { type Scope, scopes } from '../../session/scope.ts';
import { shared } from '../../support/shared.ts';
import { maskPath } from '../../trace/credentials.ts';
import { serveRequest } from '../intercept-fetch.ts';
import { newToken, refusal } from './addresses.ts';
import type { Receiver } from './listen.ts';

/** Whose each token's child is. An ended run leaves only whether it was cut off, when late requests are to be expected. */
const owners = shared('child-owners', () => new Map<string, Scope | 'ended' | 'cut off'>());

export function subjectOf(path: string): string {
  return `A worker thread or another process made a model request to ${maskPath(path)}`;
}

export function wasCutOff(token: string): boolean {
  return owners.get(token) === 'cut off';
}

/** The token for a child that starts in this scope. */
export function tokenFor(scope: Scope): string {
  const [token, { session }] = [newToken(), scope];
  const release = (): unknown => owners.set(token, session.signal.aborted ? 'cut off' : 'ended');
  owners.set(token, scope);
  if (session.hasEnded) release();
  session.onSeal('release', release);
  session.afterCutOff.push(release);
  return token;
}

/** It holds only the token, so that the server keeps no run alive. */
export function receiverFor(token: string): Receiver {
  return {
    fail(error) {
      const owner = owners.get(token);
      if (typeof owner === 'object') owner.session.stop(error);
    },
    async answer(request) {
      const owner = owners.get(token);
      const subject = subjectOf(request.url.pathname);
      const late = (): Response =>
        refusal(owner === 'cut off' ? `${subject} too late.` : refuseLateWork(subject).message);
      if (typeof owner !== 'object') return late();
      // A pool's worker outlives the call that started it.
      return scopes.run(isLost(owner) ? { session: owner.session } : owner, serveRequest, request, late);
    },
  };
}
