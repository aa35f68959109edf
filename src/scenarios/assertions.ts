import * as matchers from '../../matchers/all.ts';
import type { Matcher } from '../../matchers/support/define.ts';
import { check, nearKey, OBJECT } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { brief } from '../trace/print.ts';
import { isPlainObject } from '../trace/values.ts';
import type { Part } from './part.ts';
import { asData, asWritten } from './source.ts';
import type { Check } from './types.ts';

const { toPassAtRate: _takesTrials, toBeWellWired: _takesTeam, ...RUN_MATCHERS } = matchers;
type Name = keyof typeof RUN_MATCHERS;
type AnyMatcher = (...call: Parameters<Matcher>) => ReturnType<Matcher> | Promise<ReturnType<Matcher>>;

export const NAMES = Object.keys(RUN_MATCHERS).sort() as Name[];
/** These matchers take a list first. So a YAML list is that argument, unless it is `[list, options]`. */
const LIST_FIRST: string[] = ['toHaveInvolvedAgents', 'toUseOnlyTools', 'toFollowTrajectory'];
const LIST_OPTIONS = ['ordered', 'exact', 'by'];

/** The checks of one item in an `expect` list. */
export function assertionsIn(item: Part, isNot = false): Check[] {
  const { value } = item;
  const keys = typeof value === 'string' ? [value] : isPlainObject(value) ? Object.keys(value) : [];
  if (keys.length === 0)
    throw item.error(`${brief(asData(value))} is no assertion. Write one such as \`- toHandoffTo: writer\`.`);
  return keys.flatMap((key) => {
    const part = item.at(key);
    if (key === 'not') return assertionsIn(part, !isNot);
    const given = key.replace(/^not\./, '');
    const name = NAMES.find((known) => known === given);
    if (name) return matcherCheck(name, argumentsOf(name, part.value), isNot !== (given !== key), part.place);
    const near = nearKey(given, NAMES);
    const advice = near ? `Did you mean \`${near}\`?` : `The matchers are ${NAMES.join(', ')}.`;
    throw part.error(`There is no matcher \`${given}\`. ${advice}`);
  });
}

function argumentsOf(name: Name, value: unknown): unknown[] {
  if (value == null || (asData(value) === true && name !== 'toHaveOutput')) return [];
  if (name === 'toFinishWithin') return [asData(value)];
  if (name === 'toHaveOutput') return [asData(asWritten(value))];
  const asNames = (items: unknown[]): unknown[] => items.map((item) => asData(asWritten(item)));
  if (!LIST_FIRST.includes(name)) return asNames([value].flat());
  const [first, options, more] = Array.isArray(value) ? value : [];
  const hasOptions =
    Array.isArray(first) &&
    more === undefined &&
    isPlainObject(options) &&
    Object.keys(options).every((key) => LIST_OPTIONS.includes(key));
  return hasOptions ? [asNames(first), asData(options)] : [asNames([value].flat())];
}

export function matcherCheck(name: Name, args: unknown[], isNot: boolean, place: string): Check {
  const isJudged = name === 'toSatisfyRubric';
  return {
    place,
    assertCanRun({ judge }) {
      if (isJudged && !judge)
        throw new UsageError('A rubric needs a model to judge it. Pass the option `judge: { model }`.');
    },
    async failure(run, { judge }) {
      if (isJudged && args.length > 1) check(args[1], OBJECT, "toSatisfyRubric's options, such as { threshold: 0.9 },");
      const passed = isJudged ? [args[0], { ...judge, ...(args[1] as object) }] : args;
      const { pass, message } = await (RUN_MATCHERS[name] as AnyMatcher).call({ isNot }, run, ...passed);
      return pass === isNot ? message() : undefined;
    },
  };
}
