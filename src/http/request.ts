import { type Fields, isPlainObject } from '../trace/values.ts';

/** A request to a model, of any provider. */
export interface ModelRequest {
  url: URL;
  headers: ConstructorParameters<typeof Headers>[0];
  body: Fields;
  signal?: AbortSignal | null;
  /** Sends it on, as the app made it. */
  send(): Promise<Response>;
}

/** Paths that only a model's API has. */
const CERTAIN =
  /\/chat\/completions$|:(streamGenerate|generate|embed|batchEmbed)Contents?$|\/model\/[^/]+\/(converse|invoke)[\w-]*$|\/ai\/(language|embedding)-model$/;
/** Paths that a tool's API may have too, such as a chat service's `/messages`. */
const POSSIBLE =
  /\/(responses|messages|completions|embeddings|embed|rerank|chat|generate|generations|speech)$|:(streamR|r)awPredict$/;

export function isCertainPath(path: string): boolean {
  return CERTAIN.test(path);
}

export function isPossiblePath(path: string): boolean {
  return CERTAIN.test(path) || POSSIBLE.test(path);
}

/** The body of a POST, if that is a model request. Whatever a model itself posts as JSON is one, at any path. */
export function modelBody(path: string, text: string, isInsideModel: boolean): Fields | undefined {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (!isPlainObject(body)) return undefined;
  const namesModel = typeof body.model === 'string' || 'anthropic_version' in body;
  const asks = ['messages', 'input', 'prompt', 'texts', 'documents'].some((key) => key in body);
  const isStoredPrompt = path.endsWith('/responses') && isPlainObject(body.prompt) && 'input' in body;
  return isInsideModel || CERTAIN.test(path) || (namesModel && asks) || isStoredPrompt ? body : undefined;
}
