import type { Session } from '../../session/session.ts';
import { messageOf } from '../../trace/capture.ts';
import { type Fields, isError, isObject } from '../../trace/values.ts';
import type { SystemCallbacks } from './types.ts';

/** A stream's tokens, joined, and what its `done` event carried. */
type Streamed = { text?: string; response?: unknown };

/** Turns a system's stream events into callbacks. Throws an error event after which the system produced nothing. */
export async function drainEvents(
  events: AsyncIterable<unknown>,
  report: SystemCallbacks,
  session: Session,
): Promise<Streamed> {
  const streamed: Streamed = {};
  let failure: Error | undefined;
  for await (const item of events) {
    session.checkpoint();
    const event: Fields = isObject(item) ? item : { type: 'token', content: item };
    const agent = event.agent as string;
    const payload = event.data ?? event.content;
    const data: Fields = isObject(event.data) ? event.data : {};
    switch (event.type) {
      case 'agent_start':
        report.onAgentStart(agent, payload);
        break;
      case 'agent_end':
        report.onAgentEnd(agent, payload);
        failure = undefined;
        break;
      case 'tool_use':
        report.onToolUse(agent, ...toolUseIn(event, data));
        break;
      case 'message':
        report.onMessage((data.from ?? agent) as string, data.to as string, { content: event.content, ...data });
        break;
      case 'token':
        if (typeof payload !== 'string' || payload === '') break;
        streamed.text = (streamed.text ?? '') + payload;
        session.options.onText?.(payload);
        failure = undefined;
        break;
      case 'error':
        failure = isError(payload) ? payload : new Error(messageOf(payload ?? 'The system reported an error'));
        report.onError(agent, failure);
        break;
      case 'done':
        streamed.response = payload;
        if (payload !== undefined) failure = undefined;
    }
  }
  if (failure) throw failure;
  return streamed;
}

/** `data` is either `{ tool, input }`, or the input itself beside the tool's name in `content`. */
function toolUseIn(event: Fields, data: Fields): [tool: string, input: unknown] {
  const tool = (data.tool ?? event.content ?? data.name ?? event.data) as string;
  if (data.tool !== undefined || (data.name !== undefined && event.content === undefined)) return [tool, data.input];
  return [tool, event.content === undefined ? undefined : event.data];
}
