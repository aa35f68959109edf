import { isTraced, isTracedByName } from '../script/traced-tools.ts';
import { outcomeOf, outputIn } from '../session/outcome.ts';
import { PendingCalls } from '../session/pending-calls.ts';
import type { Scope } from '../session/scope.ts';
import { perSession, type Session } from '../session/session.ts';
import { agentKey } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { readsLikeRefusal } from '../trace/refusals.ts';
import { at, type Fields } from '../trace/values.ts';
import { keyOfCall, type ParsedRequest, resultsSentBy } from './caller.ts';
import { inputOf, listAt, type ReadReply, type ToolResult, type WireCall } from './formats/format.ts';

/** How open models write a call where the server does not parse it. */
const CALL_IN_TEXT = /(?:"(?:name|tool)"\s*:\s*"|<function=|<invoke name=")([\w.-]+)/g;

const adviceOn = (tool: string): string =>
  `Put traceTool(${JSON.stringify(tool)}, fn) where that code gets the tool, in this test or outside any. A vi.mock factory runs as its module is first imported.`;

/** The calls to stubbed tools that were delivered and await a result, and how often each tool's stub must have run. */
const deliveredIn = perSession('http-stubbed-calls', () => ({
  calls: new PendingCalls<WireCall>(keyOfCall),
  dueRuns: new Map<string, number>(),
}));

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
  const answered = calls.size > 0 ? calls.takeAnswered(resultsSentBy(request)) : [];
  const results = answered.map(([call, result]) => ({ call, wasDeclined: isDeclined(session, call, result) }));
  // The stub's runs are counted for the tool, so a declined call must not take that of another.
  for (const { call, wasDeclined } of results.sort((a, b) => Number(a.wasDeclined) - Number(b.wasDeclined))) {
    const { name: tool, id } = call;
    const due = (dueRuns.get(tool) ?? 0) + 1;
    const hasRun = stubs.labelOf(id) ? stubs.hasReplaced(id) : stubs.runsOf(tool) >= due;
    if (hasRun && !stubs.labelOf(id)) dueRuns.set(tool, due);
    if (hasRun || wasDeclined) continue;
    session.refuse(
      `Code that no driver sees sent a result for ${printName(tool)} that ${stubs.labelOf(id) ?? `the stub tools.${printName(tool)}`} did not give, ` +
        'so the real tool may have run. Check that the app gets the function that traceTool() gives, for this tool too. ' +
        "If the app declined the call, let `outcome` return 'rejected' for that result.",
    );
  }
}

/** An app that declines a call runs no tool for it. */
function isDeclined(session: Session, call: WireCall, { output, error }: ToolResult): boolean {
  const sent = { name: call.name, input: inputOf(call), output: error ?? outputIn(output) };
  const outcome = outcomeOf(session, sent);
  return outcome ? outcome === 'rejected' : readsLikeRefusal(sent.name, sent.output);
}

/**
 * Stops the run if a reply to code that no driver sees calls a stubbed tool, since that code would run the real one.
 * A tool that is known to take its stub is let through, and its result then shows whether it did.
 */
export function guardReply({ session, parent }: Scope, request: ParsedRequest, reply: ReadReply): void {
  const { stubs } = session;
  const takesStub = (tool: string): boolean =>
    isTraced(tool) || stubs.gated.has(tool) || parent?.hasTool?.(tool) === true;
  const forApp = reply.calls.filter(({ isHosted }) => !isHosted);
  const unstubbed = forApp.filter(({ name, id }) => !stubs.get(name, id)).map(({ name }) => name);
  stubs.checkSpelling(unstubbed);
  // A cassette may stand in for a tool that takes stubs.
  const real = unstubbed.filter((name) => !(session.replayer && takesStub(name)));
  for (const name of real) if (request.content.tools.includes(name)) checkUnreplayed(session, name);
  if (reply.isUnread) refuseUnread(session, request.content.tools);
  // An app may forgive a model's spelling of a name, or parse a call from its text.
  const isMeant = (tool: string): boolean =>
    forApp.some(({ name }) => !request.content.tools.includes(name) && agentKey(name) === agentKey(tool)) ||
    [...reply.text.matchAll(CALL_IN_TEXT)].some(([, name]) => name === tool);
  for (const tool of stubs.areInForce ? request.content.tools.filter((name) => !takesStub(name) && isMeant(name)) : [])
    if (stubs.get(tool) || stubs.forbids(tool))
      session.refuse(
        `The model's reply may make code that no driver sees run ${printName(tool)}, which must not really run. It was not delivered. ${adviceOn(tool)}`,
      );
  for (const { id, name } of reply.calls.filter((call) => stubs.labelOf(call.id) && !takesStub(call.name)))
    session.refuse(
      `${stubs.labelOf(id)}: \`returns\` and \`throws\` cannot stand in for ${printName(name)} in code that no driver sees. ` +
        `The reply was not delivered, so the tool did not run. ${adviceOn(name)}`,
    );
  const forbidden = real.find((name) => stubs.forbids(name));
  if (forbidden !== undefined)
    session.refuse(
      `The model called ${printName(forbidden)} in code that no driver sees, and ${session.stubs.forbidder} does not allow that tool. ` +
        `The reply was not delivered, so it did not run. ${stubs.adviceOn(forbidden, takesStub(forbidden))}` +
        (isTraced(forbidden) && !isTracedByName(forbidden)
          ? ' A stub holds only if your traced dispatcher runs that tool.'
          : ''),
    );
  for (const call of reply.calls.filter(({ name, id }) => stubs.get(name, id))) {
    const name = printName(call.name);
    if (call.isHosted) session.refuse(`The provider ran ${name} itself, so the stub tools.${name} replaced nothing.`);
    if (!takesStub(call.name))
      session.refuse(
        `The model called ${name} in code that no driver sees, where the stub tools.${name} cannot replace it. ` +
          `The reply was not delivered, so the tool did not run. ${adviceOn(call.name)}`,
      );
    const { calls, dueRuns } = deliveredIn(session);
    calls.add(call, resultsSentBy(request));
    if (!dueRuns.has(call.name)) dueRuns.set(call.name, stubs.runsOf(call.name));
  }
}

/** Stops a replay before a tool runs that its cassette's `tools` covers, but for which no recording can stand in. */
export function checkUnreplayed(session: Session, tool: string): void {
  if (!session.replayer?.replaysTool(tool) || session.stubs.get(tool) || session.stubs.allows(tool)) return;
  session.refuse(
    `cassette: \`tools\` covers ${printName(tool)}, but a call that the framework does not run as a function tool cannot be replayed. ` +
      `It did not run. To let it, pass realTools: [${JSON.stringify(tool)}]. For a function of your own, use traceTool().`,
  );
}

/** Stops the run before a request offers a hosted MCP server that lists no tools, while a stub may be meant for one of those. */
export function refuseUnlistedMcp(session: Session, body: Fields): void {
  const servers = [...listAt(body, 'tools').filter(({ type }) => type === 'mcp'), ...listAt(body, 'mcp_servers')];
  const lists = servers.map(
    (server) =>
      at(server, 'allowed_tools.tool_names') ?? server.allowed_tools ?? at(server, 'tool_configuration.allowed_tools'),
  );
  const { stubs, options } = session;
  const listed = Object.keys(options.tools ?? {}).find((name) => lists.flat().includes(name));
  const stub = listed ?? (lists.every(Array.isArray) ? undefined : stubs.unmatched[0]);
  if (stub === undefined) return;
  session.refuse(
    `The stub tools.${printName(stub)} cannot replace a tool of a hosted MCP server, and this request offers ${listed ? 'it' : 'a server that may have it'}. ` +
      "It was not sent. Add a script, remove the stub, or list the server's allowed tools without that one.",
  );
}

/** Stops the run before a request goes out that would let the provider run a tool that `realTools` does not allow. */
export function refuseForbiddenHosted(session: Session, hosted: string[] = []): void {
  const tool = hosted.find((name) => session.stubs.forbids(name));
  if (tool === undefined) return;
  session.refuse(
    `A model is offered ${printName(tool)}, which would run at the provider, and ${session.stubs.forbidder} does not allow that tool. ` +
      `The request was not sent. ${session.stubs.adviceOn(tool, false)}`,
  );
}

function refuseUnread(session: Session, offered: string[]): void {
  const { stubs } = session;
  const tool = offered.find((name) => stubs.get(name) || stubs.forbids(name));
  if (tool === undefined) return;
  const why = stubs.forbids(tool)
    ? `${stubs.forbidder} cannot keep that tool from running. ${stubs.adviceOn(tool, false)}`
    : `the stub tools.${printName(tool)} cannot keep the real tool from running.`;
  session.refuse(
    `Code that no driver sees offers its model ${printName(tool)}, and the reply cannot be read, so ${why}`,
  );
}
