import { PendingCalls } from '../session/pending-calls.ts';
import { perSession, type Session } from '../session/session.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { printName } from '../trace/print.ts';
import { keyOfCall, type ParsedRequest, resultsSentBy } from './caller.ts';
import type { ReadReply, WireCall } from './formats/format.ts';

const ADVICE = 'Replace the tool where that code gets it, and remove the stub.';

/** The calls to stubbed tools that were delivered and await a result, and how often each tool's stub must have run. */
const deliveredIn = perSession('http-stubbed-calls', () => ({
  calls: new PendingCalls<WireCall>(keyOfCall),
  dueRuns: new Map<string, number>(),
}));

const LANGGRAPH_MARK = Symbol.for('ls:tracing_async_local_storage');
let hadCore: boolean | undefined;

/** Whether the app has loaded @langchain/core. Must first be called before any run loads it for its hooks. */
export function noteLangChain(): boolean {
  hadCore ??= shared('app-has-langchain', () => 'lc_block_translators_registry' in globalThis);
  return hadCore || Reflect.get(globalThis, LANGGRAPH_MARK) !== undefined;
}

/** Whether the reply to code that no driver sees must be checked for stubs and `realTools` before that code gets any of it. */
export function mustReadFirst({ stubs }: Session, { content }: ParsedRequest): boolean {
  if (!stubs.areInForce) return false;
  // Holding back a stream changes its timing, so only a stream that may have a call is held.
  const { isStream, tools, builtInTools = [], hasStoredTools = false } = content;
  return !isStream || tools.length > 0 || builtInTools.length > 0 || hasStoredTools;
}

/** Stops the run if a request of code that no driver sees shows that a stubbed tool really ran, or would let the provider run one. */
export function guardRequest(session: Session, request: ParsedRequest): void {
  const { format, content } = request;
  const { stubs } = session;
  const hosted = session.replies ? undefined : content.builtInTools?.find((tool) => stubs.get(tool));
  if (hosted)
    session.refuse(
      `The stub tools.${printName(hosted)} cannot replace a tool that is built into the provider's API. Remove the stub.`,
    );
  if (!format) refuseUnread(session, content.tools);
  const { calls, dueRuns } = deliveredIn(session);
  for (const [{ name: tool }] of calls.size > 0 ? calls.takeAnswered(resultsSentBy(request)) : []) {
    dueRuns.set(tool, (dueRuns.get(tool) ?? 0) + 1);
    if (stubs.runsOf(tool) >= (dueRuns.get(tool) as number)) continue;
    session.refuse(
      `Code that no driver sees sent a result for ${printName(tool)} that the stub tools.${printName(tool)} did not give, ` +
        `so the real tool may have run. A stub holds there only for a LangChain tool. ${ADVICE}`,
    );
  }
}

/**
 * Stops the run if a reply to code that no driver sees calls a stubbed tool, since that code would run the real one.
 * A LangChain tool gets its stub whoever calls it, so with LangChain loaded the result decides.
 */
export function guardReply(session: Session, request: ParsedRequest, reply: ReadReply): void {
  const { stubs } = session;
  if (reply.isUnread) refuseUnread(session, request.content.tools);
  for (const { id, name } of reply.calls.filter((call) => stubs.labelOf(call.id)))
    session.refuse(
      `${stubs.labelOf(id)}: \`returns\` and \`throws\` cannot stand in for ${printName(name)} in code that no driver sees. ` +
        'The reply was not delivered, so the tool did not run.',
    );
  const forbidden = reply.calls.find(({ name, isHosted }) => !isHosted && stubs.forbids(name))?.name;
  if (forbidden !== undefined)
    session.refuse(
      `The model called ${printName(forbidden)} in code that no driver sees, and \`realTools\` does not allow that tool. ` +
        `The reply was not delivered, so it did not run. ${stubs.adviceOn(forbidden, false)}`,
    );
  for (const call of reply.calls.filter(({ name }) => stubs.get(name))) {
    const name = printName(call.name);
    if (call.isHosted) session.refuse(`The provider ran ${name} itself, so the stub tools.${name} replaced nothing.`);
    if (!noteLangChain())
      session.refuse(
        `The model called ${name} in code that no driver sees, where the stub tools.${name} cannot replace it. ` +
          `The reply was not delivered, so the tool did not run. ${ADVICE}`,
      );
    const { calls, dueRuns } = deliveredIn(session);
    calls.add(call, resultsSentBy(request));
    if (!dueRuns.has(call.name)) dueRuns.set(call.name, stubs.runsOf(call.name));
  }
}

/** For a run that completed: throws if a call was delivered, and neither its stub ran nor a result came back. */
export function checkStubbedCalls(session: Session): void {
  const { calls, dueRuns } = deliveredIn(session);
  for (const { name: tool } of calls.items) {
    if (session.stubs.runsOf(tool) > (dueRuns.get(tool) ?? 0)) continue;
    throw new UsageError(
      `The model called ${printName(tool)} in code that no driver sees, and the stub tools.${printName(tool)} did not run, ` +
        `so the real tool may have. A stub holds there only for a LangChain tool. ${ADVICE}`,
    );
  }
}

/** Stops the run before a request goes out that would let the provider run a tool that `realTools` does not allow. */
export function refuseForbiddenHosted(session: Session, hosted: string[] = []): void {
  const tool = hosted.find((name) => session.stubs.forbids(name));
  if (tool === undefined) return;
  session.refuse(
    `A model is offered ${printName(tool)}, which would run at the provider, and \`realTools\` does not allow that tool. ` +
      `The request was not sent. ${session.stubs.adviceOn(tool, false)}`,
  );
}

function refuseUnread(session: Session, offered: string[]): void {
  const { stubs } = session;
  const tool = offered.find((name) => stubs.get(name) || stubs.forbids(name));
  if (tool === undefined) return;
  const why = stubs.forbids(tool)
    ? `\`realTools\` cannot keep that tool from running. ${stubs.adviceOn(tool, false)}`
    : `the stub tools.${printName(tool)} cannot keep the real tool from running. ${ADVICE}`;
  session.refuse(
    `Code that no driver sees offers its model ${printName(tool)}, and the reply cannot be read, so ${why}`,
  );
}
