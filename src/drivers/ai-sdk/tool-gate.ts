import type { ToolExecutionOptions } from 'ai';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { type CallKey, PendingCalls } from '../../session/pending-calls.ts';
import { iterateIn, type Scope, scopes } from '../../session/scope.ts';
import { perSession } from '../../session/session.ts';
import { intercept } from '../../support/intercept.ts';
import { shared } from '../../support/shared.ts';
import { UsageError } from '../../support/usage-error.ts';
import { printName } from '../../trace/print.ts';
import { isAsyncIterable, isObject } from '../../trace/values.ts';
import { isHosted, isToolSearch } from '../kit/sdk/tool-kinds.ts';
import { finishCall, runByHand, runTool } from '../kit/tool-call.ts';
import { type Extension, extensions } from './extension.ts';
import { isCall, type Request } from './requests.ts';
import type { Tool, ToolSet, ToolStartEvent } from './types.ts';

interface Execution extends CallKey {
  request: Request;
  extension: Extension | undefined;
}

/** By the `messages` array that the SDK passes both to its listeners and to the tool. */
const expected = shared('ai-sdk-executions', () => new WeakMap<object, PendingCalls<Execution>>());

/** Notes that the SDK is about to execute this call, for the tool's gate to find. */
export function expectExecution(
  { messages, toolCall }: ToolStartEvent,
  request: Request,
  extension: Extension | undefined,
): void {
  const executions = expected.get(messages) ?? new PendingCalls<Execution>((execution) => execution);
  expected.set(messages, executions);
  executions.add({ id: request.id, input: toolCall.input, request, extension });
}

/** Gates the tool objects themselves, because a sub-agent's call has read them before any hook can offer copies. */
export function gateTools(tools: ToolSet): void {
  const session = scopes.getStore()?.session;
  for (const [name, tool] of Object.entries(tools)) {
    if (!tool) continue;
    // A script may stub any one call.
    if (session?.stubs.get(name) || session?.replies) {
      if (isToolSearch(tool) && session.stubs.get(name))
        session.refuse(`The stub tools.${printName(name)} cannot replace the SDK's own tool search. Remove the stub.`);
      if (!tool.execute && !isHosted(tool) && !isToolSearch(tool)) addStubOnlyBody(tool, name);
      // The MCP client gives each of its tools this key.
      if ('_meta' in tool) intercept(tool, 'toModelOutput', takePlainValue);
    }
    if (session) toolNames(session).set(tool, name);
    if (!tool.execute || intercept(tool, 'execute', gate)) continue;
    const copy = { ...tool };
    intercept(copy, 'execute', gate);
    if (!Reflect.set(tools, name, copy)) {
      throw new UsageError(
        `The tool ${printName(name)} and its tool set are both frozen, so its calls cannot be traced. Leave one unfrozen.`,
      );
    }
  }
}

/** An MCP tool's `toModelOutput` throws for anything but an object. */
function takePlainValue(proceed: (...args: unknown[]) => unknown, args: unknown[]): unknown {
  const [{ output }] = args as [{ output: unknown }];
  if (isObject(output) || !scopes.getStore()) return proceed(...args);
  return { type: typeof output === 'string' ? 'text' : 'json', value: output ?? null };
}

/** A tool that the app runs itself has no body to replace. It gets an `execute` that only runs with its stub can see. */
function addStubOnlyBody(tool: Tool, name: string): void {
  const execute = (): never =>
    (scopes.getStore() as Scope).session.refuse(
      `${printName(name)} has no \`execute\`, so either all of a turn's calls to it have \`returns\` or \`throws\`, or none.`,
    );
  const body = { execute };
  intercept(body, 'execute', gate);
  Reflect.defineProperty(tool, 'execute', {
    configurable: true,
    get: () => (scopes.getStore()?.session.stubs.isDue(name) ? body.execute : undefined),
    set: (value: unknown) => Object.defineProperty(tool, 'execute', { value, enumerable: true, writable: true }),
  });
}

/** The tools of the calls that a run has started, each with its name. */
const toolNames = perSession('ai-sdk-tool-names', () => new Map<unknown, string>());

/** An execution that the SDK did not report is one that the app's own code makes. */
function unreported(tool: Tool | undefined, input: unknown, body: () => unknown): unknown {
  const scope = scopes.getStore();
  const name = scope && toolNames(scope.session).get(tool);
  return name ? runByHand(scope, name, input, body, extensions.current?.isWrapper(tool as Tool) === true) : body();
}

function gate(proceed: (...args: unknown[]) => unknown, args: unknown[], tool: Tool | undefined): unknown {
  const [input, options] = args as [unknown, ToolExecutionOptions | undefined];
  const execution = options?.messages && expected.get(options.messages)?.take({ id: options.toolCallId, input });
  if (!execution) return unreported(tool, input, () => proceed(...args));
  const { request, extension } = execution;
  if (!isCall(request)) {
    request.accept();
    return proceed(...args);
  }

  const finish = (output: unknown): unknown => {
    const failure = extension?.failureIn(output, request);
    if (failure) request.fail(failure.error);
    else finishCall(request, output);
    return output;
  };
  const fail = (error: unknown): never => {
    if (request.span.status === 'unfinished') request.fail(error);
    throw error;
  };
  try {
    const result = runTool(request, input, options.experimental_context ?? request.scope.session.context, () =>
      proceed(...args),
    );
    return isAsyncIterable(result) ? relay(result, request, finish, fail) : Promise.resolve(result).then(finish, fail);
  } catch (error) {
    return fail(error);
  }
}

/** A tool may yield preliminary results. Its last one is its output. */
async function* relay(
  results: AsyncIterable<unknown>,
  call: CallRecorder,
  finish: (output: unknown) => unknown,
  fail: (error: unknown) => never,
): AsyncGenerator<unknown> {
  let last: unknown;
  try {
    for await (last of iterateIn(call.scope, results)) yield last;
  } catch (error) {
    fail(error);
  }
  finish(last);
}
