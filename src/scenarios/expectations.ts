import type { Run } from '../run/result.ts';
import { nearKey } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { brief, indent, printNames } from '../trace/print.ts';
import { isObject, isPlainObject } from '../trace/values.ts';
import { matcherCheck } from './assertions.ts';
import type { Check } from './case.ts';
import { EXPECTATIONS, type Expectation, parseAt, ShortExpectation } from './schema.ts';
import { asData, type Source } from './source.ts';
import { answerOf, textTest } from './text-tests.ts';
import type { Evaluation } from './types.ts';

const TYPES = Object.keys(EXPECTATIONS) as (keyof typeof EXPECTATIONS)[];

/** The check for one of ArtemisKit's expectations. */
export function expectationCheck(given: unknown, path: Path, source: Source): Check {
  const expected = parseExpectation(given, path, source);
  const place = source.placeOf(path);
  switch (expected.type) {
    case 'combined':
      return combined(
        expected.operator,
        expected.expectations.map((inner, index) => expectationCheck(inner, [...path, 'expectations', index], source)),
        place,
      );
    case 'llm_grader':
      return matcherCheck('toSatisfyRubric', [expected.rubric, { threshold: expected.threshold }], false, place);
    case 'custom':
    case 'similarity':
      return evaluated(expected, place);
  }
  try {
    const test = textTest(expected);
    return { place, failure: (run) => withAnswer(test(run), run) };
  } catch (error) {
    throw source.error(path, `This ${expected.type} expectation is not valid: ${messageOf(error)}.`);
  }
}

function parseExpectation(given: unknown, path: Path, source: Source): Expectation {
  if (!isPlainObject(given))
    throw source.error(
      path,
      `${brief(asData(given))} is no expectation. Write one such as { type: contains, values: [otter] }.`,
    );
  if (given.type === undefined) {
    if (['value', 'values', 'pattern', 'rubric', 'schema', 'expression'].some((key) => key in given))
      throw source.error(path, `\`type\` is missing. The types are ${TYPES.join(', ')}.`);
    return { type: 'contains', mode: 'all', values: parseAt(ShortExpectation, given, path, source).contains };
  }
  const type = TYPES.find((known) => known === given.type);
  if (type) return parseAt(EXPECTATIONS[type], given, path, source);
  const near = typeof given.type === 'string' ? nearKey(given.type, TYPES) : undefined;
  throw source.error(
    [...path, 'type'],
    `There is no expectation of type ${brief(asData(given.type))}. ${near ? `Did you mean ${near}?` : `The types are ${TYPES.join(', ')}.`}`,
  );
}

function withAnswer(why: string | undefined, run: Run): string | undefined {
  return why && `${why}\nThe answer: ${brief(run.text || run.output || '', 400)}`;
}

function combined(operator: 'and' | 'or', checks: Check[], place: string): Check {
  return {
    place,
    needs(helpers) {
      for (const check of checks) check.needs?.(helpers);
    },
    async failure(run, helpers) {
      const failures: string[] = [];
      for (const check of checks) {
        const failure = await check.failure(run, helpers);
        if (failure) failures.push(indent(`${check.place}: ${failure}`));
        else if (operator === 'or') return undefined;
      }
      return failures.length === 0
        ? undefined
        : `${operator === 'or' ? 'None of these holds' : 'Not all of these hold'}:\n${failures.join('\n')}`;
    },
  };
}

function evaluated(expected: Extract<Expectation, { type: 'custom' | 'similarity' }>, place: string): Check {
  const name = expected.type === 'custom' ? expected.evaluator : 'similarity';
  const threshold = expected.type === 'custom' ? expected.config?.threshold : expected.threshold;
  return {
    place,
    needs({ evaluators = {} }) {
      if (Object.hasOwn(evaluators, name)) return;
      throw new UsageError(
        `There is no evaluator named ${name}. Pass it in the option \`evaluators\`, which has: ${printNames(Object.keys(evaluators))}.`,
      );
    },
    async failure(run, { evaluators }) {
      let verdict: Evaluation | undefined;
      try {
        verdict = await evaluators?.[name]?.(answerOf(run), expected, { run });
      } catch (cause) {
        throw new UsageError(`The evaluator ${name} threw: ${messageOf(cause)}`, { cause });
      }
      if (Number.isFinite(verdict) && typeof threshold === 'number')
        return withAnswer(
          Number(verdict) >= threshold
            ? undefined
            : `The evaluator ${name} gave ${verdict}, which is below ${threshold}.`,
          run,
        );
      const { passed, reason } = isObject(verdict) ? verdict : { passed: verdict, reason: undefined };
      if (typeof passed === 'boolean')
        return withAnswer(
          passed ? undefined : `The evaluator ${name} did not pass it${reason ? `: ${reason}` : '.'}`,
          run,
        );
      throw new UsageError(
        `The evaluator ${name} must return true, false, { passed } or, where there is a threshold, a score. It returned ${brief(verdict)}.`,
      );
    },
  };
}
