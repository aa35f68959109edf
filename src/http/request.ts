import { unescape as decodePercents } from 'node:querystring';
import type { ModelRequest } from '../session/replayer.ts';
import { type Fields, isObject, isPlainObject, jsonIn } from '../trace/values.ts';

/** Stands for a body that is not JSON, such as a form with a file. */
export const UPLOAD: Fields = Object.freeze({});

/** What can be known of a request without its body, on any transport. */
export interface RequestHead {
  method: string;
  host: string;
  path: string;
  headers?: unknown;
}

/** Paths that only a model's API has. */
const MODEL_PATH = new RegExp(
  [
    '/chat/completions',
    '/(v1|openai|deployments/[^/]+)/(responses(/compact)?|embeddings|moderations|images/(generations|edits|variations)|audio/(speech|transcriptions|translations))',
    '/(responses/input_tokens|messages/count_tokens|v1/messages/batches|v1(alpha|beta)\\d*/interactions)',
    ':(streamGenerate|generate|batchGenerate|embed|batchEmbed)Contents?',
    ':(count|compute)Tokens',
    '/models/[^/]+:predict\\w*',
    '/model/[^/]+/(converse|invoke)[\\w-]*',
    '/ai/\\w+-model',
    '/google\\.(ai\\.generativelanguage|cloud\\.aiplatform)\\.[\\w./]+',
  ]
    .map((path) => `${path}$`)
    .join('|'),
);
/** Paths that a tool's API may have too, such as a chat service's `/messages`. */
const AMBIGUOUS_PATH =
  /\/(responses|messages|completions|interactions|embeddings|embed|rerank|chat|generate|generations|speech|videos)$|:(streamR|r)awPredict$/;
/** Where a model's API takes a WebSocket. */
export const MODEL_SOCKET: RegExp = /\/(v1|openai)\/(realtime|responses)$|\/BidiGenerate\w+$|\.BidiGenerate\w+$/;
export const PROVIDER_HOST: RegExp = new RegExp(
  `(^|\\.)(${[
    'api\\.(openai|anthropic|groq|deepseek|cohere)\\.com',
    'api\\.(mistral|x|cerebras|fireworks|together)\\.(ai|xyz)',
    '(openai|services\\.ai)\\.azure\\.com',
    '(generativelanguage|([\\w-]+-)?aiplatform)\\.googleapis\\.com',
    'bedrock(-agent)?-runtime\\.[\\w-]+\\.amazonaws\\.com',
    'openrouter\\.ai',
    'ai-gateway\\.vercel\\.sh',
  ].join('|')})(:\\d+)?$`,
);
/** How the providers' clients name themselves in their headers, at any base URL. */
const PROVIDER_CLIENT =
  /\banthropic-version\b|\b(\w*OpenAI|Anthropic\w*|Groq|Cerebras|Together)\/JS\b|\bAgents\/JavaScript|langchainjs-\w*-?openai|google-genai-sdk\/|genai-js\/|\bai-sdk\/(?!provider-utils|mcp)[a-z]/i;
/** Signing in and exporting traces ask nothing of a model. */
const EXEMPT = /token$|oauth|\/traces\/ingest$/i;

/** What `isForProvider` goes by, for a guard that cannot import it. */
export const PROVIDER_PATTERNS: Record<string, string> = {
  paths: MODEL_PATH.source,
  hosts: PROVIDER_HOST.source,
  clients: PROVIDER_CLIENT.source,
  exempt: EXEMPT.source,
};

export function isProviderClient(headers: unknown): boolean {
  if (!headers) return false;
  const pairs = isObject(headers) && Symbol.iterator in headers ? [...(headers as Iterable<unknown>)] : headers;
  return PROVIDER_CLIENT.test(JSON.stringify(pairs));
}

/** Whether a request goes to a model provider, whatever it asks for there. */
export function isForProvider({ method, host, path, headers }: RequestHead): boolean {
  if (method === 'POST' && MODEL_PATH.test(path)) return true;
  return !EXEMPT.test(path) && (PROVIDER_HOST.test(host) || isProviderClient(headers));
}

/** Whether a request is worth reading, to see if it is a model request. */
export function mayBeForModel(head: RequestHead, isInsideModel: boolean): boolean {
  return (head.method === 'POST' && (isInsideModel || AMBIGUOUS_PATH.test(head.path))) || isForProvider(head);
}

/**
 * The body of a request, if that is a model request. Whatever a model itself posts as JSON is one, unless it is signing
 * in. `text` is `undefined` for a body that cannot be read without taking it from the request.
 */
export function modelBody(head: RequestHead, text: string | undefined, isInsideModel: boolean): Fields | undefined {
  const body = text === '' ? {} : jsonIn(text ?? '');
  if (!isPlainObject(body)) return isForProvider(head) ? UPLOAD : undefined;
  if (EXEMPT.test(head.path) || 'grant_type' in body) return undefined;
  const namesModel = typeof body.model === 'string' || 'anthropic_version' in body;
  const asks = ['messages', 'input', 'prompt', 'texts', 'documents'].some((key) => key in body);
  const isStoredPrompt = head.path.endsWith('/responses') && isPlainObject(body.prompt) && 'input' in body;
  const isForModel = (isInsideModel && text !== '') || (namesModel && asks) || isStoredPrompt;
  return isForModel || isForProvider(head) ? body : undefined;
}

/** The model that a request names: in its body, in the gateway's headers, or in its path. */
export function modelOf({ body, headers, url }: ModelRequest): string | undefined {
  if (typeof body.model === 'string') return body.model.replace(/^models\//, '');
  const inPath = /\/(?:models?|deployments)\/([^/:]+)/.exec(url.pathname)?.[1];
  return gatewayModel(headers) ?? (inPath && decodePercents(inPath));
}

export function gatewayModel(given: ModelRequest['headers']): string | undefined {
  const headers = new Headers(given);
  return headers.get('ai-language-model-id') ?? headers.get('ai-model-id') ?? undefined;
}
