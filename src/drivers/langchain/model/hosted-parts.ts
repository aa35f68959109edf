import type { StepRecorder } from '../../../session/step-recorder.ts';
import { type Fields, isObject, jsonIn } from '../../../trace/values.ts';
import type { Generation } from '../types.ts';
import type { HostedPart } from './hosted-calls.ts';
import { streamedBlocks } from './streamed-blocks.ts';

/** What a reply says of the provider's own tools. Each package keeps that in its provider's form. */
export function hostedParts({ message, generationInfo }: Generation, step: StepRecorder): HostedPart[] {
  const fields = { ...message.additional_kwargs, ...generationInfo, ...message.response_metadata };
  const appsIds = [...(message.tool_calls ?? []), ...(message.invalid_tool_calls ?? [])].map(({ id }) => id);
  const items = objectsIn(message.response_metadata?.output ?? message.additional_kwargs?.tool_outputs);
  return [
    ...items.filter((item) => item.call_id == null || !appsIds.includes(String(item.call_id))).flatMap(fromItem),
    ...(streamedBlocks(step) ?? objectsIn(message.content)).flatMap(fromBlock),
    ...fromGrounding(fields),
  ];
}

function objectsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

function parsed(input: unknown): unknown {
  return typeof input === 'string' ? (jsonIn(input || '{}') ?? input) : input;
}

/** An item of OpenAI's Responses API. */
function fromItem(item: Fields): HostedPart[] {
  const { type, id: itemId, call_id, status, name, error, output, outputs, results, result, ...rest } = item;
  const id = String(call_id ?? item.approval_request_id ?? itemId);
  const isError = Boolean(error) || status === 'failed' || status === 'incomplete';
  const outcome = { output: error || (output ?? outputs ?? results ?? result ?? undefined), isError };
  const { container_id: _, ...fields } = rest;
  const input = parsed(rest.arguments ?? rest.action ?? fields);
  if (type === 'mcp_approval_request') return [{ id, name: String(name), input, isPending: true }];
  if (type === 'mcp_list_tools' && isError) return [{ id, name: type, input: {}, result: outcome }];
  if (String(type).endsWith('_output')) return [{ id, result: outcome }];
  if (!String(type).endsWith('_call')) return [];
  const call = { id, name: String(name ?? String(type).replace(/_call$/, '')), input };
  // An item with a `call_id` gets its result in another, which may be the app's to send.
  return [call_id == null ? { ...call, result: outcome } : { ...call, isPending: true }];
}

/** A content block of Anthropic, of Gemini, or in LangChain's standard form. */
function fromBlock(block: Fields): HostedPart[] {
  const { type, id, name, content, executableCode, codeExecutionResult: execution } = block;
  if (/^(\w+_tool_use|server_tool_call)$/.test(String(type)))
    return [{ id: String(id), name: String(name), input: parsed(block.input ?? block.args) }];
  if (/^(\w+_tool_result|server_tool_call_result)$/.test(String(type))) {
    const isError =
      block.is_error === true ||
      block.status === 'error' ||
      (isObject(content) && /_error$/.test(String(content.type)));
    return [
      { id: String(block.tool_use_id ?? block.toolCallId), result: { output: content ?? block.output, isError } },
    ];
  }
  // Gemini gives no ids, and each result follows its code.
  if (executableCode) return [{ id: 'code', name: 'codeExecution', input: executableCode }];
  if (!isObject(execution)) return [];
  return [{ id: 'code', result: { output: execution.output, isError: execution.outcome !== 'OUTCOME_OK' } }];
}

/** Gemini tells of its searches and the pages that it read beside the reply. */
function fromGrounding({ groundingMetadata: grounding, urlContextMetadata: pages }: Fields): HostedPart[] {
  const parts: HostedPart[] = [];
  if (isObject(grounding) && Array.isArray(grounding.webSearchQueries) && grounding.webSearchQueries.length > 0) {
    const result = { output: grounding.groundingChunks, isError: false };
    parts.push({ id: 'search', name: 'googleSearch', input: { queries: grounding.webSearchQueries }, result });
  }
  for (const { retrievedUrl: url, urlRetrievalStatus: status } of objectsIn(isObject(pages) && pages.urlMetadata)) {
    const result = { output: status, isError: status !== 'URL_RETRIEVAL_STATUS_SUCCESS' };
    parts.push({ id: 'page', name: 'urlContext', input: { url }, result });
  }
  return parts;
}
