import { gatewayModel } from '../http/request.ts';
import type { ModelRequest } from '../session/replayer.ts';
import { PLAIN_PARAMETERS } from '../trace/credentials.ts';
import { type Fields, isObject } from '../trace/values.ts';
import type { RequestEntry } from './file.ts';
import { rewrite } from './json.ts';
import { withNames } from './local-values.ts';

const CALL_ID = 'call';
/** A shorter id could be ordinary text. */
const SHORTEST_ID = 12;
const CALL_UUID = /"(?:tool_call_id|call_id|tool_use_id)":"([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"/g;
/** LangChain makes up ids for Ollama's calls, and its results do not repeat them. */
const OLLAMA_CALL_UUID = /"id":"([\da-f-]{36})","type":"function"/g;

/**
 * A request as a cassette holds it: with no host, no headers, no key, and nothing that varies by chance.
 *
 * Gemini's calls have no ids, so clients make some up, as LangGraph's supervisor does for the calls that it writes into
 * the history. A sub-agent's can turn up in its parent's prompt, so `madeUpIds` collects them over the whole run.
 */
export function storedRequest(request: ModelRequest, madeUpIds: Set<string>): RequestEntry['request'] {
  const { method = 'POST', url, headers, stored } = request;
  const body = stored ? (rewrite(stored.body, (text) => withNames(text, stored.localValues)) as Fields) : request.body;
  const query = new URLSearchParams([...url.searchParams].filter(([name]) => PLAIN_PARAMETERS.includes(name)));
  // The gateway takes these two in headers.
  const model = gatewayModel(headers);
  if (model) query.set('model', model);
  if (model && new Headers(headers).get('ai-language-model-streaming') === 'true') query.set('stream', 'true');
  const path = url.pathname + (query.size > 0 ? `?${query}` : '');
  const uuids = url.pathname.endsWith('/api/chat') ? OLLAMA_CALL_UUID : CALL_UUID;
  for (const [, id] of JSON.stringify(body).matchAll(uuids)) madeUpIds.add(id as string);
  return { method, path, body: 'contents' in body || madeUpIds.size > 0 ? withoutIds(body, madeUpIds) : body };
}

function withoutIds(body: Fields, madeUpIds: Set<string>): Fields {
  const text = (given: string): string => [...madeUpIds].reduce((rest, id) => rest.replaceAll(id, CALL_ID), given);
  const field = (key: string, holder: Fields): unknown => {
    const call = key === 'functionCall' || key === 'functionResponse' ? holder[key] : undefined;
    if (!isObject(call) || typeof call.id !== 'string') return undefined;
    if (call.id.length >= SHORTEST_ID) madeUpIds.add(call.id);
    return rewrite({ ...call, id: CALL_ID }, text);
  };
  return rewrite(body, text, field) as Fields;
}
