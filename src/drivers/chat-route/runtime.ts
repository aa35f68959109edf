import { loadPeer } from '../../support/peer.ts';
import { UsageError } from '../../support/usage-error.ts';
import type { Runtime } from '../kit/driver.ts';
import type { Conversation } from '../kit/prompt.ts';
import type { ChatRoute } from './types.ts';

// Every run loads this file, so the client and the AI SDK load only once a chat route runs.
let sdk: typeof import('ai');
let client: typeof import('./client.ts');

export const runtime: Runtime<ChatRoute, Conversation | null> = {
  canApprove: true,
  canStream: () => true,
  async prepare() {
    sdk ??= await loadPeer('ai');
    if (!('AbstractChat' in sdk))
      throw new UsageError('chatRoute() needs ai 5 or later. For an older route, give run() a function that calls it.');
    client ??= await import('./client.ts');
  },
  start: (route, prompt, session) => client.sendTurn(sdk, route, prompt, session),
};
