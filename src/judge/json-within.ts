import { jsonIn } from '../trace/values.ts';

/** A fence on lines of its own may hold backticks. */
const FENCES = [/^ *```[\w-]* *\r?\n([\s\S]*?)^ *```/gm, /```[\w-]*\s*([\s\S]*?)```/g];

/** The JSON that a model's text is, or else that each of its code fences holds. */
export function jsonWithin(text: string): unknown[] {
  const whole = jsonIn(text);
  if (whole !== undefined) return [whole];
  const fenced = FENCES.flatMap((fence) => [...text.matchAll(fence)].map(([, code = '']) => code.trim()));
  return [...new Set(fenced)].map(jsonIn).filter((json) => json !== undefined);
}
