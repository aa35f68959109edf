import type { Difference, Path } from '../trace/differences.ts';
import { defined, type Fields, isObject } from '../trace/values.ts';

const RESULT_TYPES: unknown[] = ['function_call_output', 'tool_result'];

/** A copy of JSON with each string rewritten, and each field that `field` gives a value for replaced. */
export function rewrite(
  value: unknown,
  text: (text: string) => string,
  field?: (key: string, holder: Fields) => unknown,
): unknown {
  if (typeof value === 'string') return text(value);
  if (Array.isArray(value)) return value.map((item) => rewrite(item, text, field));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, field?.(key, value) ?? rewrite(item, text, field)]),
  );
}

/** The same text for JSON that differs only in the order of keys, or of one turn's tool results. */
export function canonical(value: unknown): string {
  if (!isObject(value)) return JSON.stringify(value) ?? 'null';
  if (!Array.isArray(value)) {
    const fields = Object.keys(value)
      .sort()
      .map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
    return `{${fields.join(',')}}`;
  }
  const items: string[] = [];
  const results: string[] = [];
  for (const item of value) {
    if (isToolResult(item)) results.push(canonical(item));
    else items.push(...results.splice(0).sort(), canonical(item));
  }
  return `[${[...items, ...results.sort()].join(',')}]`;
}

function isToolResult(item: unknown): boolean {
  if (!isObject(item)) return false;
  return item.role === 'tool' || RESULT_TYPES.includes(item.type) || 'functionResponse' in item;
}

export function differencesBetween(expected: unknown, actual: unknown, path: Path = []): Difference[] {
  if (!isObject(expected) || !isObject(actual) || Array.isArray(expected) !== Array.isArray(actual))
    return expected === actual ? [] : [defined({ path, expected, actual })];
  const keys = new Set([...Object.keys(expected), ...Object.keys(actual)]);
  return [...keys].flatMap((key) =>
    differencesBetween(expected[key], actual[key], [...path, Array.isArray(actual) ? Number(key) : key]),
  );
}
