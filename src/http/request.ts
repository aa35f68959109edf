import { type Fields, isPlainObject, jsonIn } from '../trace/values.ts';

/** Stands for a body that is not JSON, such as a form with a file. */
export const UPLOAD: Fields = Object.freeze({});

/** Paths that only a model's API has. */
const CERTAIN = new RegExp(
  [
    '/chat/completions',
    '/(v1|openai|deployments/[^/]+)/(responses(/compact)?|embeddings|moderations|images/(generations|edits|variations)|audio/(speech|transcriptions|translations))',
    ':(streamGenerate|generate|embed|batchEmbed)Contents?',
    '/models/[^/]+:predict\\w*',
    '/model/[^/]+/(converse|invoke)[\\w-]*',
    '/ai/\\w+-model',
  ]
    .map((path) => `${path}$`)
    .join('|'),
);
/** Paths that a tool's API may have too, such as a chat service's `/messages`. */
const POSSIBLE =
  /\/(responses|messages|completions|embeddings|embed|rerank|chat|generate|generations|speech|videos)$|:(streamR|r)awPredict$/;

export function isCertainPath(path: string): boolean {
  return CERTAIN.test(path);
}

export function isPossiblePath(path: string): boolean {
  return CERTAIN.test(path) || POSSIBLE.test(path);
}

/** The body of a POST, if that is a model request. Whatever a model itself posts as JSON is one, unless it is signing in. */
export function modelBody(path: string, text: string, isInsideModel: boolean): Fields | undefined {
  const body = jsonIn(text);
  if (!isPlainObject(body)) return CERTAIN.test(path) ? UPLOAD : undefined;
  if (/token$|oauth/i.test(path) || 'grant_type' in body) return undefined;
  const namesModel = typeof body.model === 'string' || 'anthropic_version' in body;
  const asks = ['messages', 'input', 'prompt', 'texts', 'documents'].some((key) => key in body);
  const isStoredPrompt = path.endsWith('/responses') && isPlainObject(body.prompt) && 'input' in body;
  return isInsideModel || CERTAIN.test(path) || (namesModel && asks) || isStoredPrompt ? body : undefined;
}
