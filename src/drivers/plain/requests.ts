import { type Caller, type ParsedRequest, resultsSentBy, untracedCaller } from '../../http/caller.ts';
import { reportedTools, type SystemResult } from '../../session/reported/assemble.ts';
import type { Reports } from '../../session/reported/reports.ts';
import type { Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { REPORTED_AGENT, unreportedCalls } from '../../trace/gap-causes.ts';
import { Conversations } from '../kit/conversations.ts';
import { traceRawRequest } from '../kit/raw-requests.ts';

/**
 * The model requests of a plain system's own code. They are traced as any other code's are. But where the system reports
 * its agents, a request that `agents` does not name is one of theirs, and must not show as one more agent.
 */
export class SystemRequests {
  readonly #session: Session;
  readonly #reports: Reports;
  /** What the unnamed requests show: the tools whose results they carry, and the failures among those. */
  #unnamed: { tools: Set<string>; errors: string[] } | undefined;
  readonly #callers = new Set<Caller>();

  constructor(session: Session, reports: Reports) {
    this.#session = session;
    this.#reports = reports;
  }

  callerOf(scope: Scope, request: ParsedRequest | undefined): Caller {
    if (scope.parent || (request && Conversations.in(this.#session).nameOf(request) !== undefined))
      return traceRawRequest(scope, request);
    if (request) this.#noteResults(request);
    const atWork = this.#reports.atWorkIn(scope);
    const caller = atWork ? untracedCaller(scope, request, atWork) : traceRawRequest(scope, request);
    this.#callers.add(caller);
    return caller;
  }

  /** Takes the unnamed requests out of the trace, if the system has reported any agent. */
  leaveOutIfReported(result: SystemResult | undefined): void {
    const { recorder } = this.#session;
    const said = [this.#reports.activations, this.#reports.messages, result?.agents, result?.traces, result?.messages];
    if (!this.#unnamed || !said.some((list) => list?.length)) return;
    recorder.leaveOut(new Set([...this.#callers].flatMap(({ step }) => step?.activation ?? [])));
    const reported = reportedTools(this.#reports, result);
    const unreported = [...this.#unnamed.tools].filter((tool) => !reported.includes(tool));
    if (unreported.length > 0) recorder.noteGap(unreportedCalls(unreported));
    if (recorder.namesRequests) recorder.noteGap(REPORTED_AGENT);
    for (const error of this.#unnamed.errors) recorder.noteFailedResult(error);
  }

  #noteResults(request: ParsedRequest): void {
    const { results, tools } = request.content;
    this.#unnamed ??= { tools: new Set(), errors: [] };
    for (const { name, error } of results.length > 0 ? resultsSentBy(request).slice(-results.length) : []) {
      // Where the provider keeps the history, a result has only an id.
      for (const tool of name ? [name] : tools) this.#unnamed.tools.add(tool);
      if (error !== undefined) this.#unnamed.errors.push(error);
    }
  }
}
