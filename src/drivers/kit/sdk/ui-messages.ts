import { asText } from '../../../trace/print.ts';
import type { Fields } from '../../../trace/values.ts';
import { fileOfPart } from '../prompt-parts.ts';
import type { ModelMessage, Part } from './types.ts';

/** The AI SDK's UI messages, in which a call's request, approval and result are one part. */
export function uiMessages(messages: ModelMessage[]): object[] {
  const calls = new Map<string | undefined, Fields>();
  const approvals = new Map<string | undefined, Fields>();
  const partsOf = (part: Part): Fields | [] => {
    const { type, toolCallId, toolName, input, approvalId, providerExecuted, providerOptions } = part;
    if (type === 'text' || type === 'reasoning') return { type, text: part.text, providerMetadata: providerOptions };
    if (type === 'image' || type === 'file') {
      const { mediaType, url } = fileOfPart(part as Parameters<typeof fileOfPart>[0]);
      return { type: 'file', mediaType, url, filename: part.filename, providerMetadata: providerOptions };
    }
    if (type === 'tool-call') {
      const call = { type: 'dynamic-tool', state: 'input-available', toolCallId, toolName, input, providerExecuted };
      return calls.set(toolCallId, { ...call, callProviderMetadata: providerOptions }).get(toolCallId) ?? [];
    }
    const call = calls.get(toolCallId) ?? approvals.get(approvalId) ?? {};
    if (type === 'tool-approval-request') approvals.set(approvalId, call);
    const approval = { id: approvalId, approved: part.approved, reason: part.reason };
    if (type === 'tool-approval-response') Object.assign(call, { state: 'approval-responded', approval });
    if (type === 'tool-result') Object.assign(call, resultIn(part.output as Fields));
    return [];
  };
  return messages.flatMap(({ role, content }, index) => {
    const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : content.flatMap(partsOf);
    return role === 'tool' ? [] : { id: `message_${index}`, role, parts };
  });
}

function resultIn({ type, value }: Fields): Fields {
  if (type === 'execution-denied') return { state: 'output-denied' };
  if (String(type).startsWith('error')) return { state: 'output-error', errorText: asText(value) };
  return { state: 'output-available', output: value };
}
