import type { Run } from '../run/result.ts';
import { nearKey } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { brief, indent, printNames } from '../trace/print.ts';
import { isObject, isPlainObject } from '../trace/values.ts';
import { matcherCheck } from './assertions.ts';
import type { Part } from './part.ts';
import { EXPECTATIONS, type Expectation, ShortExpectation } from './schema.ts';
import { asData } from './source.ts';
import { answerOf, textTest } from './text-tests.ts';
import type { Check, Evaluation } from './types.ts';

const TYPES = Object.keys(EXPECTATIONS) as (keyof typeof EXPECTATIONS)[];

/** The check for one of ArtemisKit's expectations. */
export function expectationCheck(part: Part): Check {
  const expected = parseExpectation(part);
  const { place } = part;
  if (expected.type === 'custom' || expected.type === 'similarity') return evaluated(expected, place);
  if (expected.type === 'combined')
    return combined(expected.operator, part.at('expectations').items.map(expectationCheck), place);
  if (expected.type === 'llm_grader')
    return matcherCheck('toSatisfyRubric', [expected.rubric, { threshold: expected.threshold }], false, place);
  try {
    const test = textTest(expected);
    return { place, failure: (run) => withAnswer(test(answerOf(run), run), run) };
  } catch (error) {
    throw part.error(`This ${expected.type} expectation is not valid: ${messageOf(error)}.`);
  }
}

function parseExpectation(part: Part): Expectation {
  const given = part.value;
  if (!isPlainObject(given))
    throw part.error(
      `${brief(asData(given))} is no expectation. Write one such as { type: contains, values: [otter] }.`,
    );
  if (given.type === undefined) {
    if (['value', 'values', 'pattern', 'rubric', 'schema', 'expression'].some((key) => key in given))
      throw part.error(`\`type\` is missing. The types are ${TYPES.join(', ')}.`);
    return { type: 'contains', mode: 'all', values: part.parse(ShortExpectation).contains };
  }
  const type = TYPES.find((known) => known === given.type);
  if (type) return part.parse(EXPECTATIONS[type]);
  const near = typeof given.type === 'string' ? nearKey(given.type, TYPES) : undefined;
  const advice = near ? `Did you mean ${near}?` : `The types are ${TYPES.join(', ')}.`;
  throw part.at('type').error(`There is no expectation of type ${brief(asData(given.type))}. ${advice}`);
}

function withAnswer(why: string | undefined, run: Run): string | undefined {
  return why && `${why}\nThe answer: ${brief(run.text || run.output || '', 400)}`;
}

function combined(operator: 'and' | 'or', checks: Check[], place: string): Check {
  return {
    place,
    assertCanRun(options) {
      for (const check of checks) check.assertCanRun?.(options);
    },
    async failure(run, options) {
      const failures: string[] = [];
      for (const check of checks) {
        const failure = await check.failure(run, options);
        if (failure) failures.push(indent(`${check.place}: ${failure}`));
        else if (operator === 'or') return undefined;
      }
      if (failures.length === 0) return undefined;
      return `${operator === 'or' ? 'None of these holds' : 'Not all of these hold'}:\n${failures.join('\n')}`;
    },
  };
}

function evaluated(expected: Extract<Expectation, { type: 'custom' | 'similarity' }>, place: string): Check {
  const name = expected.type === 'custom' ? expected.evaluator : 'similarity';
  const threshold = expected.type === 'custom' ? expected.config?.threshold : expected.threshold;
  return {
    place,
    assertCanRun({ evaluators = {} }) {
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
      const failed = (how: string): string | undefined => withAnswer(`The evaluator ${name} ${how}`, run);
      if (Number.isFinite(verdict) && typeof threshold === 'number')
        return Number(verdict) >= threshold ? undefined : failed(`gave ${verdict}, which is below ${threshold}.`);
      const { passed, reason } = isObject(verdict) ? verdict : { passed: verdict, reason: undefined };
      if (typeof passed === 'boolean')
        return passed ? undefined : failed(`did not pass it${reason ? `: ${reason}` : '.'}`);
      throw new UsageError(
        `The evaluator ${name} must return true, false, { passed } or, where there is a threshold, a score. It returned ${brief(verdict)}.`,
      );
    },
  };
}
