import type { CallRecorder } from '../../../session/call-recorder.ts';
import { isAsyncIterable, isObject } from '../../../trace/values.ts';
import { finishCall } from '../../kit/tool-call.ts';
import { isCommand, isMessage, updateIn } from '../graph/state.ts';
import { roleOf, textOf } from '../model/messages.ts';
import type { Classes, Tool } from '../types.ts';

/** The key under which a cassette keeps the content of a `ToolMessage` that reports a failure. */
const FAILURE = 'langchain_tool_error';

/** Whether a body returned the model's content and an artifact beside it. */
export function isPair(tool: Tool, raw: unknown): raw is [unknown, unknown] {
  return tool.responseFormat === 'content_and_artifact' && Array.isArray(raw) && raw.length === 2;
}

/** A stub's value in the form that the tool's body must return. */
export function asResultOf(tool: Tool, value: unknown): unknown {
  if (tool.responseFormat !== 'content_and_artifact' || isAsyncIterable(value)) return value;
  // An MCP tool's artifacts are a list, so two values of another kind are a plain result.
  const isMcp = tool.metadata !== undefined && 'annotations' in tool.metadata;
  const isRows = isMcp && isPair(tool, value) && !Array.isArray(value[1]) && typeof value[0] === typeof value[1];
  return isPair(tool, value) && !isRows ? value : [value, isMcp ? [] : undefined];
}

/** A recorded result in the form that the tool's body returned. */
export function fromRecording(tool: Tool, value: unknown, id: string, { ToolMessage }: Classes): unknown {
  if (!isObject(value) || !(FAILURE in value)) return value;
  const content = value[FAILURE] as string;
  return asResultOf(tool, new ToolMessage({ name: tool.name, tool_call_id: id, status: 'error', content }));
}

/** A call's output, from what its body returned and what LangChain made of that. */
export function outputOf(tool: Tool, raw: unknown, result: unknown): unknown {
  if (isAsyncIterable(raw)) return result;
  return isPair(tool, raw) ? raw[0] : raw;
}

/** Ends a call with its tool's output, which may be a message or a `Command` that holds one. */
export function finishWith(call: CallRecorder, output: unknown): void {
  const { messages } = updateIn(isCommand(output) || isMessage(output) ? output : undefined);
  const result = messages.findLast((message) => roleOf(message) === 'tool');
  if (result?.status === 'error') call.failWithResult(textOf(result), { [FAILURE]: result.content });
  else if (result) call.finish(result.content);
  else finishCall(call, isCommand(output) ? undefined : output);
}
