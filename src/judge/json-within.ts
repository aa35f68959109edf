import { jsonIn } from '../trace/values.ts';

/** The JSON that a model's text is, or that its first code fence with any holds. */
export function jsonWithin(text: string): unknown {
  const fenced = [...text.matchAll(/```[\w-]*\s*([\s\S]*?)```/g)].map(([, code = '']) => code);
  return [text, ...fenced].map(jsonIn).find((json) => json !== undefined);
}
