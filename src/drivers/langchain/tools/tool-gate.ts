import { CallRecorder } from '../../../session/call-recorder.ts';
import { scopeForTool } from '../../../session/lost-context.ts';
import { replayable } from '../../../session/replayable.ts';
import { type Scope, scopes } from '../../../session/scope.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { UNNAMED } from '../../../trace/names.ts';
import { printName } from '../../../trace/print.ts';
import { at, isError, isObject } from '../../../trace/values.ts';
import { callWithoutStep, checkRealTool, runTool, stubFor } from '../../kit/tool-call.ts';
import { nodeContextIn } from '../graph/graph-run.ts';
import { reviewsIn } from '../graph/reviews.ts';
import { destinationOf, peerOf, subAgentsOf, targetInName } from '../graph/shape.ts';
import { commandIn, interruptsIn, isCommand, updateIn } from '../graph/state.ts';
import { CORE } from '../private-api.ts';
import type { Classes, Config, Tool, ToolCall } from '../types.ts';
import { observedIn } from '../wiring/observed.ts';
import { noteDirectResult } from './direct-results.ts';
import { isInMemory, makesCommand } from './in-memory.ts';
import { callsOutsideGraphs } from './open-calls.ts';
import { asResultOf, finishWith, fromRecording, isPair, outputOf } from './results.ts';

const BODY = Symbol.for('agent-matchers.langchain-tool-body');

/** The call that `invoke` got, by its arguments. Early releases of 0.3 do not pass it on to `call`. */
const invokedWith = new WeakMap<object, ToolCall>();

/** Runs a tool's body, once its input has been validated. */
type BodyRunner = (input: unknown, body: () => unknown) => unknown;
/** Runs the tool in a scope, with `run` in front of its body. */
type Invoke = (scope: Scope, run: BodyRunner) => unknown;

/** `call` validates the input and then runs `_call`, which each class of tool has for itself. */
export function hookTools(structuredTool: object, classes: Classes): void {
  intercept<Tool>(structuredTool, 'invoke', (proceed, args, tool) => {
    if (!scopeForTool(tool.name)) return proceed(...args);
    gateBody(tool);
    const [input] = args;
    if (input?.type === 'tool_call' && isObject(input.args)) invokedWith.set(input.args, input);
    return proceed(...args);
  });
  intercept<Tool>(structuredTool, 'call', (proceed, args, tool) => {
    // `AgentExecutor` passes the text of a parsing error through a tool of this name.
    const scope = tool.name === '_Exception' ? undefined : scopeForTool(tool.name);
    if (!scope) return proceed(...args);
    gateBody(tool);
    const invoke: Invoke = (inner, run) => scopes.run({ ...inner, frame: { [BODY]: run } }, proceed, ...args);
    return traceCall(scope, tool, args, classes, invoke);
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

/** For a tool that is no `StructuredTool`, such as `runnable.asTool()`, or for its class. All of it counts as its body. */
export function gateRunnableTool(owner: object, classes?: Classes): void {
  intercept<Tool>(owner, 'invoke', (proceed, args, tool) => {
    const scope = scopeForTool(tool.name);
    const invoke: Invoke = (_, run) => run(toolCallIn(tool, args).args, () => proceed(...args));
    return scope ? traceCall(scope, tool, args, classes, invoke) : proceed(...args);
  });
}

function toolCallIn({ name }: Tool, [input, config]: unknown[]): ToolCall {
  if (isObject(input) && input.type === 'tool_call') return { id: input.id as string, name, args: input.args };
  const given = (config as Config | undefined)?.toolCall ?? invokedWith.get(input as object);
  invokedWith.delete(input as object);
  return given?.name === name ? given : { name, args: input };
}

async function traceCall(
  scope: Scope,
  tool: Tool,
  args: unknown[],
  classes: Classes | undefined,
  invoke: Invoke,
): Promise<unknown> {
  const { session } = scope;
  const nodeContext = nodeContextIn(scope);
  const openCalls = nodeContext?.openCalls ?? callsOutsideGraphs(session);
  const toolCall = toolCallIn(tool, args);
  const config = args[1] as Config | undefined;
  // Only hand-written code edits a call and drops its id. Outside a graph, that code is in the same scope as the model.
  const request = openCalls.claim(toolCall, ({ step }) =>
    nodeContext ? !nodeContext.bindsTools : step.branch.parent === scope.parent,
  );
  if (request) nodeContext?.serve?.(request);
  const call = request?.call ?? callByCode(scope, toolCall);
  if (!call) return runWithoutAgent(scope, tool, toolCall, invoke);
  call.setInput(toolCall.args);
  const subAgents = subAgentsOf(tool);
  if (subAgents) call.markWrapper();

  let raw: unknown;
  const run: BodyRunner = async (input, body) => {
    // deepagents checks the name only inside the body.
    const isUnknown = subAgents && isObject(input) && !subAgents.includes(String(input.subagent_type));
    const peer = (): string | undefined => nodeContext && peerOf(tool.name, nodeContext.tools, nodeContext.peers);
    const to = call.stub && peer();
    if (request && to !== undefined) openCalls.asTransfer(request, to).accept();
    const isFrameworkTool = (): boolean =>
      destinationOf(tool) !== undefined || (peer() !== undefined && makesCommand(tool)) || isInMemory(tool);
    const context = config?.context ?? session.context;
    raw = await (isUnknown ? body() : runTool(call, input, context, body, isFrameworkTool));
    if (call.stub) raw = asResultOf(tool, raw);
    else if (call.isReplaced && classes) raw = fromRecording(tool, raw, call.id, classes);
    return raw;
  };
  const finish = (output: unknown): void => {
    // A tool whose `Command` goes to another agent is a transfer tool, whatever its name.
    const { targets } = updateIn(isCommand(output) ? output : undefined);
    const to = targets.find((target) => target !== call.agent && nodeContext?.peers.includes(target));
    if (request && to !== undefined && call.span.branches.length === 0) {
      openCalls.asTransfer(request, to).accept();
      return;
    }
    if (request) openCalls.close(request);
    finishWith(call, output);
    if (request && targets.length === 0 && call.span.status === 'ok' && targetInName(call.span.name))
      observedIn(session).noteOrdinary(call.agent, call.span.name);
  };
  try {
    const result = await invoke(call.scope, run);
    finish(outputOf(tool, raw, result));
    if (request && tool.returnDirect && call.span.status === 'ok') noteDirectResult(call, request.step);
    if (isPair(tool, raw) && call.span.status === 'ok') call.result = { value: replayable(raw) };
    if (isCommand(raw)) call.markIrreplaceable();
    return result;
  } catch (error) {
    const interrupts = interruptsIn(error);
    if (interrupts) {
      reviewsIn(session).askedInTool(interrupts, call);
      call.suspend();
      if (request) request.isClaimed = false;
      throw error;
    }
    if (request) openCalls.close(request);
    if (commandIn(error)) finish(commandIn(error));
    else if (call.span.status === 'pending') call.reject('invalid input', error);
    // LangGraph aborts the neighbours of a call that failed, and throws in their place.
    else if (!(config?.signal?.aborted && isError(error) && error.name === 'AbortError')) call.fail(error);
    throw error;
  }
}

/** A call that a function team makes is no agent's. The agents that it runs stay at the top of the trace. */
async function runWithoutAgent(scope: Scope, tool: Tool, { name, args }: ToolCall, invoke: Invoke): Promise<unknown> {
  const { session } = scope;
  const isWrapped = scope.call?.span.name === name || at(scope.frame, 'toolOutsideAgents') === name;
  const call = isWrapped ? undefined : CallRecorder.outsideAgents(session, name, args);
  let raw: unknown;
  const run: BodyRunner = async (input, body) => {
    const frame = { toolOutsideAgents: name };
    call?.start();
    const stub = stubFor(session, name, UNNAMED, session.context);
    checkRealTool(session, name);
    raw = await scopes.run({ ...scope, frame }, stub ?? body, input);
    if (stub) raw = asResultOf(tool, raw);
    return raw;
  };
  try {
    const result = await invoke(scope, run);
    if (call) finishWith(call, outputOf(tool, raw, result));
    return result;
  } catch (error) {
    if (call?.span.status === 'pending') call.reject('invalid input', error);
    else call?.fail(error);
    throw error;
  }
}

/** A call that code makes is that of the agent whose node or tool the code is in. */
function callByCode(scope: Scope, { id = '', name, args }: ToolCall): CallRecorder | undefined {
  const { session, call: outer } = scope;
  const activation = nodeContextIn(scope)?.agent().activate() ?? outer?.activation;
  // A tool may be a thin wrapper around another of its name.
  return activation && outer?.span.name !== name
    ? callWithoutStep(session, activation, id, name, args).placeWithin(outer)
    : undefined;
}
