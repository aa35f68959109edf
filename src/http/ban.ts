import { shared } from '../support/shared.ts';
import { maskPath } from '../trace/credentials.ts';

/** One member for each call of `forbidRealModels` that has not been lifted. */
export const bans: Set<object> = shared('real-model-bans', () => new Set<object>());

export function bannedMessage(path: string): string {
  return (
    `A model request to ${maskPath(path)} was not sent, since forbidRealModels() is in force. ` +
    'Make it in a run with a `script` or a `cassette`.'
  );
}
