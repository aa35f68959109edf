import type { Prompt } from '../../trace/types.ts';
import { installHooks } from '../hooks.ts';
import type { Driver } from '../kit/driver.ts';
import { withTextHistory } from '../kit/text-history.ts';
import { explained, frameworkOutcome } from '../returned.ts';
import type { TeamInfo } from './types.ts';

export type TeamCall = (prompt: Prompt, info: TeamInfo) => unknown;

/** A function that calls agents itself. The hooks see those calls, so there is little to do but read its result. */
export function functionDriver(team: TeamCall): Driver {
  return {
    kind: 'a function',
    canStream: false,
    async prepare() {
      await installHooks(true);
      return withTextHistory((prompt, session) =>
        explained(session, async () => {
          const own = typeof prompt === 'string' ? prompt : prompt.map((message) => ({ ...message }));
          const returned = await team(own, { context: session.context, signal: session.signal });
          // `pipe` gives a function that starts the work.
          const response: unknown = typeof returned === 'function' ? await returned() : returned;
          if (typeof response === 'string') return { text: response, response };
          return (await frameworkOutcome(response, session)) ?? { text: '', output: response, response };
        }),
      );
    },
  };
}
