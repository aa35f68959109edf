import type { ModelRequest } from '../session/replayer.ts';
import type { Session } from '../session/session.ts';
import { credentialsIn } from '../trace/credentials.ts';
import { asList, at } from '../trace/values.ts';

/** Tells a run the credentials of a model request, since an error or a tool may repeat them. */
export function noteCredentials({ sent }: Session, request: ModelRequest): void {
  for (const credential of credentialsIn(request)) sent.credentials.add(credential);
  // A provider signs in to an MCP server with what the request gives it.
  const { tools, mcp_servers: servers } = request.body;
  sent.settings.push(...asList(servers ?? []), ...asList(tools).filter((tool) => at(tool, 'type') === 'mcp'));
}
