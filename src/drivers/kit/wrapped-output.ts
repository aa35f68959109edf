import { jsonIn } from '../../trace/values.ts';

/** For an array or a choice, the AI SDK asks the model for an object around the value. A script may give either. */
export function wrappedOutput(json: string, kind: string | undefined): string {
  const value = jsonIn(json);
  if (kind === 'array' && Array.isArray(value)) return JSON.stringify({ elements: value });
  return kind === 'choice' && typeof value === 'string' ? JSON.stringify({ result: value }) : json;
}
