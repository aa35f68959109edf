import type { Runtime } from '../kit/driver.ts';
import { asMessages, type Conversation } from '../kit/prompt.ts';
import { withTextHistory } from '../kit/text-history.ts';
import type { TeamFunction } from './types.ts';

/** The other drivers' hooks see the agents that the function calls, so there is little to do but read its result. */
export const runtime: Runtime<TeamFunction<Conversation>> = {
  canStream: () => false,
  start: withTextHistory(async (team, prompt, session, readResult) => {
    if (session.isOffline) session.recorder.noteSeesAllRequests();
    const input = typeof prompt === 'string' ? prompt : asMessages(prompt);
    const returned = await team(input, { context: session.context, signal: session.signal });
    // `pipe` gives a function that starts the work.
    const response: unknown = typeof returned === 'function' ? await returned() : returned;
    if (typeof response === 'string') return { text: response, response };
    return (await readResult(response)) ?? { text: '', output: response, response };
  }),
};
