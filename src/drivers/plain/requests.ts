import { handleRawRequests, resultsSentBy, untracedCaller } from '../../http/caller.ts';
import { reportedTools, type SystemResult } from '../../session/reported/assemble.ts';
import type { Reports } from '../../session/reported/reports.ts';
import type { Session } from '../../session/session.ts';
import { REPORTED_AGENT, unreportedCalls } from '../../trace/gap-causes.ts';
import type { Activation } from '../../trace/types.ts';
import { conversationsIn } from '../kit/conversations.ts';
import { traceRawRequest } from '../kit/raw-requests.ts';

/**
 * Traces the model requests of a plain system's code as any other code's. But where the system reports its agents, a
 * request that `agents` does not name is one of theirs, and must not show as one more agent. The function that this
 * gives takes those requests out of the trace again.
 */
export function traceRequests(session: Session, reports: Reports): (result: SystemResult | undefined) => void {
  const { recorder } = session;
  const activations = new Set<Activation>();
  /** What the unnamed requests show: the tools whose results they carry, and the failures among those. */
  let unnamed: { tools: Set<string>; errors: string[] } | undefined;

  handleRawRequests(session, (scope, request) => {
    if (scope.parent || (request && conversationsIn(session).nameOf(request) !== undefined))
      return traceRawRequest(scope, request);
    if (request) {
      const { results, tools } = request.content;
      unnamed ??= { tools: new Set(), errors: [] };
      for (const { name, error } of results.length > 0 ? resultsSentBy(request).slice(-results.length) : []) {
        // Where the provider keeps the history, a result has only an id.
        for (const tool of name ? [name] : tools) unnamed.tools.add(tool);
        if (error !== undefined) unnamed.errors.push(error);
      }
    }
    const atWork = reports.atWorkIn(scope);
    const caller = atWork ? untracedCaller(scope, request, atWork) : traceRawRequest(scope, request);
    if (caller.step) activations.add(caller.step.activation);
    return caller;
  });

  return (result) => {
    const said = [reports.activations, reports.messages, result?.agents, result?.traces, result?.messages];
    if (!unnamed || !said.some((list) => list?.length)) return;
    recorder.leaveOut(activations);
    const reported = reportedTools(reports, result);
    const unreported = [...unnamed.tools].filter((tool) => !reported.includes(tool));
    if (unreported.length > 0) recorder.noteGap(unreportedCalls(unreported));
    if (recorder.namesRequests) recorder.noteGap(REPORTED_AGENT);
    for (const error of unnamed.errors) recorder.noteFailedResult(error);
  };
}
