import type { CallRecorder } from '../../session/call-recorder.ts';
import { isObject } from '../../trace/values.ts';
import { finishCall, runTool } from '../kit/tool-call.ts';
import type { ToolContext } from './types.ts';

/** Where @mastra/mcp hides the text that a model gets in place of a structured result, and that result's `_meta`. */
const MCP_CONTENT = Symbol.for('mastra.mcp.callToolContent');
const MCP_META = Symbol.for('mastra.mcp.callToolMeta');

/** Runs a call whose input is valid, and records how it ends: with a result, with an error, or suspended. */
export async function runCall(
  call: CallRecorder,
  input: unknown,
  context: ToolContext | undefined,
  body: () => unknown,
  isFrameworkTool = false,
): Promise<unknown> {
  const host = context?.agent ?? context?.workflow ?? context;
  const suspend = host?.suspend;
  let isSuspended = false;
  if (host && suspend)
    host.suspend = (...args) => {
      isSuspended = true;
      return suspend(...args);
    };
  try {
    const given = await runTool(call, input, call.scope.session.context, body, () => isFrameworkTool);
    const output = call.isReplaced ? withHiddenContent(given) : given;
    if (isSuspended && !isValidationError(output)) call.suspend();
    else if (isWrappedError(output)) call.fail(output.cause ?? output);
    else finish(call, output);
    return output;
  } catch (error) {
    // In a stream, `suspend` throws to end the body.
    if (isSuspended) call.suspend();
    else if (call.span.status === 'unfinished') call.fail(isWrappedError(error) ? (error.cause ?? error) : error);
    throw error;
  }
}

/** Mastra throws this for an error of a tool's body. Before 1.5 it returns it. */
function isWrappedError(value: unknown): value is { cause?: unknown } {
  return isObject(value) && value.id === 'TOOL_EXECUTION_FAILED';
}

/** Mastra returns this in place of throwing, for a tool's input, its context and its output. */
export function isValidationError(value: unknown): value is { message: string } {
  return isObject(value) && value.error === true && typeof value.message === 'string' && 'validationErrors' in value;
}

function finish(call: CallRecorder, output: unknown): void {
  if (isValidationError(output)) {
    // The context is checked ahead of the body.
    if (output.message.startsWith('Request context')) call.reject('denied', output.message);
    else call.failWithResult(output.message, output);
  } else if (call.span.wrapper && isObject(output) && typeof output.error === 'string') {
    call.failWithResult(output.error, output);
  } else finishCall(call, output);
  if (!isObject(output) || !(MCP_CONTENT in output) || !call.result) return;
  const hidden = { mcpContent: output[MCP_CONTENT], ...(MCP_META in output && { mcpMeta: output[MCP_META] }) };
  call.result = { value: { structuredContent: call.result.value, ...hidden } };
}

/** Turns a recorded MCP result back into what the client gave. */
function withHiddenContent(result: unknown): unknown {
  if (!isObject(result) || !('mcpContent' in result) || !isObject(result.structuredContent)) return result;
  const { structuredContent, mcpContent, mcpMeta } = result;
  const output = Array.isArray(structuredContent) ? [...structuredContent] : { ...structuredContent };
  if (mcpMeta !== undefined) Object.defineProperty(output, MCP_META, { value: mcpMeta });
  return Object.defineProperty(output, MCP_CONTENT, { value: mcpContent });
}
