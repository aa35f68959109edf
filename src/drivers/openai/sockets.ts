import { activeScope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { printName } from '../../trace/print.ts';
import { checkRealTool } from '../kit/tool-call.ts';
import { nameOf } from './team.ts';
import type { Agent, Tool } from './types.ts';

/** Checks a model that is about to be really called. */
export function checkSocketModel(model: object): void {
  const session = scopes.getStore()?.session;
  const isMultiAgent = isOfClass(model, 'OpenAIHostedMultiAgentModel');
  if (!session || !(isMultiAgent || isOfClass(model, 'OpenAIResponsesWSModel'))) return;
  refuseIfOffline(
    session,
    `${model.constructor.name} uses a WebSocket, which neither a cassette nor \`transport: 'http'\` can answer. ` +
      'Use OpenAIResponsesModel, or a script without `transport`.',
  );
  if (isMultiAgent) session.recorder.noteUnobserved('OpenAIHostedMultiAgentModel runs its agents at the provider.');
}

/** Checks an agent whose instructions are read outside a `Runner`, as a `RealtimeSession` does before it connects. */
export function checkRealtimeAgent(agent: Agent): void {
  const session = activeScope()?.session;
  if (!session || !isOfClass(agent, 'RealtimeAgent')) return;
  const subject = `${printName(agent.name)} runs in a RealtimeSession`;
  refuseIfOffline(session, `${subject}, which neither a script nor a cassette can answer.`);
  session.recorder.noteUnobserved(`${subject}, which is not traced.`);
}

/** A `RealtimeSession` runs an agent's tools by itself. */
export function refuseStubWithoutRunner(tool: Tool): void {
  const session = activeScope()?.session;
  if (session) checkRealTool(session, nameOf(tool), undefined, false);
  if (session?.stubs.get(nameOf(tool)))
    session.refuse(
      `The stub tools.${printName(nameOf(tool))} cannot replace a tool that runs without a Runner, as in a RealtimeSession.`,
    );
}

function refuseIfOffline(session: Session, message: string): void {
  if (session.isOffline) session.refuse(message);
}

/** Goes by name, since these classes are in entries of the framework that the app may not have loaded. */
function isOfClass(value: object | null, name: string): boolean {
  return value !== null && (value.constructor?.name === name || isOfClass(Object.getPrototypeOf(value), name));
}
