import type { Path } from '../trace/differences.ts';
import type { Prompt } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';
import { assertionsIn } from './assertions.ts';
import type { Check } from './case.ts';
import { expectationCheck } from './expectations.ts';
import * as schemas from './schema.ts';
import { parseAt } from './schema.ts';
import type { Source } from './source.ts';

export function promptIn(value: unknown, path: Path, source: Source): Prompt {
  if (!Array.isArray(value)) return parseAt(schemas.Prompt, value, path, source);
  return parseAt(schemas.Messages, value, path, source).map(({ role, content }) => ({ role, content }));
}

/** The checks under `expected` and `expect` of the case or the turn at `path`. */
export function checksIn(expected: unknown, expect: unknown, path: Path, source: Source): Check[] {
  const at = [...path, 'expected'];
  const listed: [unknown, Path][] = Array.isArray(expected)
    ? expected.map((item, index) => [item, [...at, index]])
    : [[expected, at]];
  return [
    ...(expected == null ? [] : listed).map(([item, place]) => ({
      ...expectationCheck(item, place, source),
      needsAnswer: true,
    })),
    ...(expect == null ? [] : assertionsIn(expect, [...path, 'expect'], source)),
  ];
}

/** The prompts of a case's `turns`, and the checks on single turns. */
export function turnsIn(list: unknown, path: Path, source: Source): { prompts: Prompt[]; checks: Check[] } {
  if (!Array.isArray(list) || list.length === 0)
    throw source.error(path, '`turns` must be a list of what the user says, such as [Hi, Refund it].');
  const turns = list.map((item, index) => {
    const at = [...path, index];
    if (!isPlainObject(item)) return { prompt: promptIn(item, at, source), checks: [] };
    const { prompt, expected, expect } = parseAt(schemas.Turn, item, at, source);
    if (prompt === undefined) throw source.error(at, 'The turn has no `prompt`.');
    const checks = checksIn(expected, expect, at, source).map((check) => ({ ...check, turn: index }));
    return { prompt: promptIn(prompt, [...at, 'prompt'], source), checks };
  });
  return { prompts: turns.map(({ prompt }) => prompt), checks: turns.flatMap(({ checks }) => checks) };
}
