import { scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { PrivateApi } from '../kit/private-api.ts';

/** What the SDK and its process say to each other on stdio, and what the process says to its model. */
export const api = new PrivateApi('@anthropic-ai/claude-agent-sdk', ['0.3'], {
  callback_id: 'shows each call to a hook before it runs. `--bare` and CLAUDE_CODE_SIMPLE turn hooks off',
  PreToolUse: 'keeps a tool from running',
  PostToolUse: 'shows that a tool has run',
  task_started: 'links a sub-agent to its call',
  'claudecode/toolUseId': "links a request to the app's MCP server to its call",
});

/** Stops the run, since the process has not sent something that the trace depends on. */
export function missing(session: Session, member: keyof typeof api.members): never {
  return scopes.run({ session }, () => api.missing(member));
}
