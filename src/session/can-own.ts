import { maskPath } from '../trace/credentials.ts';
import { UNNAMED } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { textsIn } from '../trace/sent-text.ts';
import { agentsFitting } from './agent-names.ts';
import type { AgentCall } from './options.ts';
import type { ModelRequest } from './replayer.ts';
import type { Session } from './session.ts';

// The evidence that model work without an async context is a certain run's.

/** An agent that is about to start, or a model request. */
export interface ModelWork {
  agent?: string;
  input: unknown;
  /** For the `agents` option, where the work has no name. */
  describe?(): AgentCall;
  request?: ModelRequest;
}

/** Whether a run's script has turns for the work, or its cassette holds it. Until there is a request, any cassette may. */
export function canOwn(session: Session, { agent, describe, request }: ModelWork, by: 'covers' | 'names'): boolean {
  const { replies, replayer, options } = session;
  if (replayer) return !request || replayer.holds(request);
  if (agent !== undefined) return replies?.[by](agent) === true;
  const named = describe ? agentsFitting(session, describe) : [...Object.keys(options.agents ?? {}), UNNAMED];
  return (named.length > 0 ? named : [UNNAMED]).some((name) => replies?.[by](name));
}

export function textsOf({ input }: ModelWork): string[] {
  return textsIn(input).map(({ content }) => content);
}

export function holdsPromptOf({ options: { promptText } }: Session, texts: string[]): boolean {
  return Boolean(promptText) && texts.some((text) => text.includes(promptText as string));
}

export function mayCallModels({ replies, replayer }: Session): boolean {
  return !replies && replayer?.mayRecord !== false;
}

export function subjectOf({ agent, request }: ModelWork): string {
  return request ? `A model request to ${maskPath(request.url.pathname)}` : agent ? printName(agent) : 'A model call';
}
