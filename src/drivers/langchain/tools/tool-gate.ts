import type { CallRecorder } from '../../../session/call-recorder.ts';
import { activeScope, type Scope, scopes } from '../../../session/scope.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { capture } from '../../../trace/capture.ts';
import { agentsNamed } from '../../../trace/names.ts';
import { printName } from '../../../trace/print.ts';
import { isAsyncIterable, isError, isObject } from '../../../trace/values.ts';
import { callWithoutStep, runTool, runUntracedTool } from '../../kit/tool-call.ts';
import { noteInterrupts } from '../graph/approvals.ts';
import { type NodeContext, nodeContextIn } from '../graph/node-context.ts';
import { promisedTarget, subAgentsOf } from '../graph/shape.ts';
import { commandIn, interruptsIn, isCommand, isMessage, updateIn } from '../graph/state.ts';
import { peerOf } from '../model/available-calls.ts';
import { roleOf, textOf } from '../model/messages.ts';
import { callsOutsideGraphs } from '../model/model-call.ts';
import { CORE } from '../needs.ts';
import type { Config, Tool, ToolCall } from '../types.ts';
import { ObservedWiring } from '../wiring/observed.ts';
import type { OpenCall, OpenCalls } from './open-calls.ts';

const BODY = Symbol.for('agent-matchers.langchain-tool-body');

/** Runs a tool's body, once its input has been validated. */
type BodyRunner = (input: unknown, body: () => unknown) => unknown;

/** `call` validates the input and then runs `_call`, which each class of tool has for itself. */
export function hookTools(structuredTool: object): void {
  intercept<Tool>(structuredTool, 'invoke', (proceed, args, tool) => {
    if (activeScope()) gateBody(tool);
    return proceed(...args);
  });
  intercept<Tool>(structuredTool, 'call', (proceed, args, tool) => {
    const scope = activeScope();
    if (!scope) return proceed(...args);
    gateBody(tool);
    return traceCall(scope, tool, args, (inner, run) =>
      scopes.run({ ...inner, frame: { [BODY]: run } }, proceed, ...args),
    );
  });
}

function gateBody(tool: Tool): void {
  CORE.require(tool, '_call');
  intercept<Tool>(ownerOf(tool, '_call') ?? tool, '_call', (body, args, { name }) => {
    const { frame, session } = scopes.getStore() ?? {};
    if (frame && BODY in frame) return (frame[BODY] as BodyRunner)(args[0], () => body(...args));
    if (session?.stubs.get(name))
      CORE.mismatch(`It was about to run the stubbed tool ${printName(name)} without its call().`);
    return body(...args);
  });
}

/** For a tool of a tool node that is no `StructuredTool`, such as `runnable.asTool()`. All of it counts as its body. */
export function gateRunnableTool(tool: Tool): void {
  intercept(tool, 'invoke', (proceed, args) => {
    const scope = activeScope();
    return scope
      ? traceCall(scope, tool, args, (_, run) => run(toolCallIn(tool, args).args, () => proceed(...args)))
      : proceed(...args);
  });
}

function toolCallIn({ name }: Tool, [input, config]: unknown[]): ToolCall {
  if (isObject(input) && input.type === 'tool_call') return { id: input.id as string, name, args: input.args };
  const given = (config as Config | undefined)?.toolCall;
  return given?.name === name ? given : { name, args: input };
}

async function traceCall(
  scope: Scope,
  tool: Tool,
  args: unknown[],
  invoke: (scope: Scope, run: BodyRunner) => unknown,
): Promise<unknown> {
  const { session } = scope;
  const nodeContext = nodeContextIn(scope);
  const openCalls = nodeContext?.openCalls ?? callsOutsideGraphs(session);
  const toolCall = toolCallIn(tool, args);
  const request = openCalls.claim(toolCall);
  if (request) nodeContext?.serve(request);
  const call = request?.call ?? callByCode(scope, nodeContext, toolCall);
  // A call that a function team makes is no agent's.
  if (!call) return invoke(scope, (input, body) => runUntracedTool(session, tool.name, input, body));
  call.setInput(toolCall.args);
  const subAgents = subAgentsOf(tool);
  if (subAgents) call.markWrapper();

  let raw: unknown;
  const run: BodyRunner = async (input, body) => {
    // deepagents checks the name only inside the body.
    const isUnknown = subAgents && isObject(input) && !subAgents.includes(String(input.subagent_type));
    const to =
      session.stubs.get(tool.name) && nodeContext ? peerOf(tool.name, nodeContext.tools, nodeContext.peers) : undefined;
    if (request && to !== undefined) openCalls.asTransfer(request, to).accept();
    raw = await (isUnknown
      ? body()
      : runTool(call, input, (args[1] as Config | undefined)?.context ?? session.context, body));
    return raw;
  };
  try {
    const result = await invoke(call.scope, run);
    const isPair = 'responseFormat' in tool && tool.responseFormat === 'content_and_artifact' && Array.isArray(raw);
    conclude(
      call,
      isAsyncIterable(raw) ? result : isPair ? (raw as unknown[])[0] : raw,
      request,
      openCalls,
      nodeContext,
    );
    if (isPair) call.result = { value: capture(raw) };
    if (isCommand(raw)) call.result = undefined;
    return result;
  } catch (error) {
    const interrupts = interruptsIn(error);
    if (interrupts) {
      noteInterrupts(session, interrupts, call.span.name, call.agent, () => call.span.input);
      call.suspend();
      if (request) request.isClaimed = false;
      throw error;
    }
    if (request) openCalls.open.delete(request);
    if (commandIn(error)) conclude(call, commandIn(error), request, openCalls, nodeContext);
    else if (call.span.status === 'pending') call.reject('invalid input', error);
    else if (!isCutOff(error, args[1] as Config | undefined)) call.fail(error);
    throw error;
  }
}

/** LangGraph aborts the neighbours of a call that failed, and throws in their place. */
function isCutOff(error: unknown, config: Config | undefined): boolean {
  return config?.signal?.aborted === true && isError(error) && error.name === 'AbortError';
}

/** A call that code makes is that of the agent whose node or tool the code is in. */
function callByCode(
  { session, call: outer }: Scope,
  nodeContext: NodeContext | undefined,
  { id = '', name, args }: ToolCall,
): CallRecorder | undefined {
  const activation = nodeContext?.agent.activate() ?? outer?.activation;
  // A tool may be a thin wrapper around another of its name.
  return activation && outer?.span.name !== name ? callWithoutStep(session, activation, id, name, args) : undefined;
}

/** A tool whose `Command` goes to another agent is a transfer tool, whatever its name. */
function conclude(
  call: CallRecorder,
  output: unknown,
  request: OpenCall | undefined,
  openCalls: OpenCalls,
  nodeContext: NodeContext | undefined,
): void {
  const { messages, targets } = updateIn(isCommand(output) || isMessage(output) ? output : undefined);
  const to = targets.find(
    (target) => target !== call.agent && agentsNamed(target, nodeContext?.peers ?? []).includes(target),
  );
  if (request) openCalls.open.delete(request);
  if (request && to !== undefined && call.span.branches.length === 0) {
    openCalls.asTransfer(request, to).accept();
    return;
  }
  const result = messages.findLast((message) => roleOf(message) === 'tool');
  if (request && targets.length === 0 && result?.status !== 'error' && promisedTarget(call.span.name))
    ObservedWiring.in(call.scope.session).noteOrdinary(call.agent, call.span.name);
  if (result?.status === 'error') call.fail(textOf(result));
  else if (result) call.finish(result.content);
  else call.finish(isCommand(output) ? undefined : output);
}
