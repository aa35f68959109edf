import { asText } from '../../trace/print.ts';
import type { Runtime } from './driver.ts';
import { MessageList } from './message-list.ts';
import { asMessages, type PromptMessage } from './prompt.ts';

/** For a team whose only way to take a history is a prompt that lists it. */
export function withTextHistory<Team>(start: Runtime<Team>['start']): Runtime<Team>['start'] {
  return async (team, prompt, session, readResult) => {
    const earlier = session.options.history as MessageList<PromptMessage> | undefined;
    const messages = [...(earlier?.items ?? []), ...asMessages(prompt)];
    const outcome = await start(team, earlier ? messages : prompt, session, readResult);
    // Turning an output into text costs time, which only a run that goes on needs to spend.
    const reply: PromptMessage = {
      role: 'assistant',
      get content(): string {
        return outcome.text || asText(outcome.output);
      },
    };
    return { ...outcome, history: new MessageList([...messages, reply], earlier) };
  };
}
