import { gatewayModel } from '../http/request.ts';
import type { ModelRequest } from '../session/replayer.ts';
import { type Fields, isObject } from '../trace/values.ts';
import { PLAIN_PARAMETERS } from './credentials.ts';
import type { RequestEntry } from './file.ts';
import { rewrite } from './json.ts';

const CALL_ID = 'call';
/** A shorter id could be ordinary text. */
const SHORTEST_ID = 12;
const CALL_UUID = /"(?:tool_call_id|call_id|tool_use_id)":"([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"/g;

/** Gives a run's requests as a cassette holds them: with no host, no headers, no key, and nothing that varies by chance. */
export class StoredRequests {
  /**
   * Gemini's calls have no ids, so clients make some up, as LangGraph's supervisor does for the calls that it writes into
   * the history. A sub-agent's can turn up in its parent's prompt.
   */
  readonly #madeUpIds: Set<string>;

  constructor(madeUpIds: Iterable<string> = []) {
    this.#madeUpIds = new Set(madeUpIds);
  }

  /** A copy with which to try a request that may be another run's, so that this run does not learn its ids. */
  copy(): StoredRequests {
    return new StoredRequests(this.#madeUpIds);
  }

  noteMadeUpId(id: string): void {
    this.#madeUpIds.add(id);
  }

  of({ method = 'POST', url, headers, body }: ModelRequest): RequestEntry['request'] {
    const query = new URLSearchParams([...url.searchParams].filter(([name]) => PLAIN_PARAMETERS.includes(name)));
    // The gateway takes these two in headers.
    const model = gatewayModel(headers);
    if (model) query.set('model', model);
    if (model && new Headers(headers).get('ai-language-model-streaming') === 'true') query.set('stream', 'true');
    const path = url.pathname + (query.size > 0 ? `?${query}` : '');
    for (const [, id] of JSON.stringify(body).matchAll(CALL_UUID)) this.#madeUpIds.add(id as string);
    return {
      method,
      path,
      body: 'contents' in body || this.#madeUpIds.size > 0 ? this.#withoutIds(body) : body,
    };
  }

  #withoutIds(body: Fields): Fields {
    const text = (given: string): string =>
      [...this.#madeUpIds].reduce((rest, id) => rest.replaceAll(id, CALL_ID), given);
    const field = (key: string, holder: Fields): unknown => {
      const call = holder[key];
      if ((key !== 'functionCall' && key !== 'functionResponse') || !isObject(call) || typeof call.id !== 'string')
        return undefined;
      if (call.id.length >= SHORTEST_ID) this.#madeUpIds.add(call.id);
      return rewrite({ ...call, id: CALL_ID }, text);
    };
    return rewrite(body, text, field) as Fields;
  }
}
