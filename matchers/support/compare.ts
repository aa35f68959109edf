import { isDeepStrictEqual, types } from 'node:util';
import { UsageError } from '../../src/support/usage-error.ts';
import { leafOf, TOO_DEEP } from '../../src/trace/capture.ts';
import type { Difference, Path } from '../../src/trace/differences.ts';
import { MASK } from '../../src/trace/masking.ts';
import { dataKeys, type Fields, isError, isObject, isPlainObject, isThenable } from '../../src/trace/values.ts';
import { ComparedPairs } from './compared-pairs.ts';
import { holdsMask, mayHaveBeen, readsMask } from './masked-values.ts';
import { pairAll } from './pairing.ts';

type Tester = (a: unknown, b: unknown, testers: Tester[]) => boolean | undefined;

/** The parts of `this` that Vitest and Jest agree on. */
export interface RunnerContext {
  isNot?: boolean;
  customTesters?: Tester[];
  utils?: { iterableEquality?: Tester };
}

export interface Masks {
  /** The error for a verdict that needs a masked value. */
  unknown(): Error;
  /** The app itself got the masks, as in a replay, so a test may expect them. */
  wereSeen: boolean;
}

/** A long value with the kinds of character that a secret may have and a mask lacks. */
const UNLIKE_A_MASK = '0A-_@.:/'.repeat(16);

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

interface Schema {
  '~standard': { validate(value: unknown): { issues?: readonly Issue[] } };
}

export function isAsymmetric(
  value: unknown,
): value is { asymmetricMatch(other: unknown, testers?: Tester[]): boolean } {
  return isObject(value) && typeof value.asymmetricMatch === 'function';
}

export function isSchema(value: unknown): value is Schema {
  return (isObject(value) || typeof value === 'function') && '~standard' in value;
}

/** Whether an expected value is a list or an object whose parts are compared one by one. */
export function isData(value: unknown): value is object {
  return Array.isArray(value) || (isPlainObject(value) && !isAsymmetric(value) && !isSchema(value));
}

/**
 * Matches as `toMatchObject` does, with predicates, schemas and RegExps at any depth. The runners' own versions
 * disagree with each other, take `[]` for `{}`, and cannot say where two values differ.
 */
export class Comparer {
  /** Set for a run that holds masks in the place of secrets. */
  masks: Masks | undefined;
  readonly #context: RunnerContext;
  readonly #custom: Tester[];

  constructor(context: RunnerContext = {}) {
    this.#context = context;
    this.#custom = context.customTesters ?? [];
  }

  /** Whether two different primitives never match. */
  get isLiteral(): boolean {
    return this.#custom.length === 0 && !this.masks;
  }

  matches(expected: unknown, actual: unknown): boolean {
    return this.differences(expected, actual).length === 0;
  }

  differences(expected: unknown, actual: unknown): Difference[] {
    return this.#known(this.#compare(expected, actual, [], new ComparedPairs()));
  }

  /** Throws if only masked values differ. */
  #known(differences: Difference[]): Difference[] {
    if (differences.length > 0 && differences.every(({ isMasked }) => isMasked)) throw this.masks?.unknown();
    return differences;
  }

  /** Whether a text holds a pattern, or `undefined` if that depends on a mask. A string is looked for within the text. */
  findsText(pattern: unknown, text: string): boolean | undefined {
    if (!this.masks || !text.includes(MASK))
      return typeof pattern === 'string' ? text.includes(pattern) : this.matches(pattern, text);
    if (typeof pattern !== 'string' && !types.isRegExp(pattern)) return undefined;
    const finds = (within: string): boolean =>
      typeof pattern === 'string' ? within.includes(pattern) : within.search(pattern) >= 0;
    if (this.masks.wereSeen && String(pattern).includes(MASK.slice(1, -1))) return finds(text) || undefined;
    // Any other match counts if it holds whatever the secret is. A negative lookaround may rule out that very secret.
    if (typeof pattern !== 'string' && /\(\?<?!/.test(pattern.source)) return undefined;
    return (finds(text) && finds(text.replaceAll(MASK, UNLIKE_A_MASK))) || undefined;
  }

  #needsSecret(expected: unknown, actual: unknown): boolean {
    if (isSchema(expected)) return readsMask(actual, (view) => issuesOf(expected, view, []));
    if (isAsymmetric(expected) || typeof expected === 'function')
      return (
        !/^Any(thing)?$/.test(String(expected)) && readsMask(actual, (view) => this.#compareAtOnce(expected, view))
      );
    if (types.isUint8Array(actual)) return holdsMask(actual);
    if (typeof actual !== 'string' || !actual.includes(MASK)) return false;
    if (types.isRegExp(expected)) return !this.findsText(expected, actual);
    return expected === actual ? !this.masks?.wereSeen : mayHaveBeen(actual, expected);
  }

  #compare(expected: unknown, actual: unknown, path: Path, pairs: ComparedPairs): Difference[] {
    if (actual === TOO_DEEP) throw new UsageError(`The trace does not hold this part of the value: ${TOO_DEEP}.`);
    if (this.masks && this.#needsSecret(expected, actual)) return [{ path, expected, actual, isMasked: true }];
    if (isSchema(expected)) return issuesOf(expected, actual, path);
    const whole = [{ path, expected, actual }];
    const verdict = this.#compareAtOnce(expected, actual) ?? pairs.enter(expected, actual);
    if (verdict !== undefined) return verdict ? [] : whole;
    const found = this.#compareParts(expected as Fields, actual as Fields, path, pairs) ?? whole;
    pairs.leave(expected, actual, found.length === 0);
    return found;
  }

  /** Whether two items of a Set or Map can be paired. Their literal fields rule out most pairs without going deeper. */
  #canPair(expected: unknown, actual: unknown, pairs: ComparedPairs): boolean {
    if (this.isLiteral && literalsDiffer(expected, actual)) return false;
    return pairs.attempt(() => this.#known(this.#compare(expected, actual, [], pairs)).length === 0);
  }

  /** The verdict, or `undefined` if both are objects that must be compared part by part. */
  #compareAtOnce(expected: unknown, actual: unknown): boolean | undefined {
    if (isAsymmetric(expected)) {
      // Without this tester, a Set inside the matcher would equal any other Set.
      const iterables = this.#context.utils?.iterableEquality;
      return Boolean(expected.asymmetricMatch(actual, iterables ? [...this.#custom, iterables] : this.#custom));
    }
    if (typeof expected === 'function') return holds(expected as (value: unknown) => unknown, actual);
    for (const tester of this.#custom) {
      const verdict = tester.call(this.#context, actual, expected, this.#custom);
      if (verdict !== undefined) return verdict;
    }
    if (!isObject(expected)) return Object.is(expected, actual);
    if (types.isRegExp(expected) && typeof actual === 'string') return actual.search(expected) >= 0;
    if (isThenable(expected)) throw new UsageError('The expected value is a promise: did you forget await?');
    const leaf = isPlainObject(expected) || Array.isArray(expected) ? undefined : leafOf(expected);
    if (leaf !== undefined) return isDeepStrictEqual(leaf, actual);
    return isObject(actual) && kindOf(expected) === kindOf(actual, expected) ? undefined : false;
  }

  #compareParts(expected: Fields, actual: Fields, path: Path, pairs: ComparedPairs): Difference[] | undefined {
    if (Array.isArray(expected)) {
      if (expected.length !== actual.length) return undefined;
      return Array.from(expected).flatMap((item, index) => this.#compare(item, actual[index], [...path, index], pairs));
    }
    if (types.isSet(expected) || types.isMap(expected)) {
      const found = [...(actual as unknown as Iterable<unknown>)];
      if (expected.size !== found.length) return undefined;
      const candidates = [...found.keys()];
      const wanted = [...expected].map((item) => ({ item, candidates }));
      return pairAll(wanted, ({ item }, index) => this.#canPair(item, found[index], pairs)) && [];
    }
    const keys = isError(expected) ? ['name', 'message', ...dataKeys(expected)] : dataKeys(expected);
    if (keys.length === 0 && !isPlainObject(expected)) {
      throw new UsageError(
        `The expected ${(expected as object).constructor.name} has no fields to compare, so it would match any object. Use a predicate.`,
      );
    }
    return keys.flatMap((key) => {
      const at = [...path, key];
      if (Object.hasOwn(actual, key)) return this.#compare(expected[key], actual[key], at, pairs);
      // As in `toMatchObject`, a matcher may accept a missing key, and `undefined` does not.
      const isOptional =
        (isAsymmetric(expected[key]) || isSchema(expected[key])) && this.matches(expected[key], undefined);
      return isOptional
        ? []
        : { path: at, expected: expected[key], isMasked: this.masks && holdsMask(Object.keys(actual)) };
    });
  }
}

function literalsDiffer(expected: unknown, actual: unknown): boolean {
  if (!isData(expected) || !isObject(actual)) return false;
  return Object.entries(expected).some(
    ([key, item]) => Object(item) !== item && actual[key] !== TOO_DEEP && !Object.is(item, actual[key]),
  );
}

/** An error is an object too, unless an error is `wanted`. */
function kindOf(value: object, wanted: object = value): string {
  if (Array.isArray(value)) return 'array';
  if (types.isSet(value)) return 'set';
  if (types.isMap(value)) return 'map';
  if (types.isDate(value) || types.isRegExp(value) || types.isUint8Array(value)) return 'leaf';
  return isError(value) && isError(wanted) ? 'error' : 'object';
}

const BUILT_IN_CLASSES = ['Array', 'BigInt', 'Boolean', 'Date', 'Error', 'Number', 'Object', 'String'];

/** Calls a user's predicate, and refuses one that would accept anything. */
export function holds(predicate: (value: unknown) => unknown, actual?: unknown): boolean {
  if (BUILT_IN_CLASSES.includes(predicate.name) && 'prototype' in predicate) {
    throw new UsageError(
      `${predicate.name} is no predicate, and would match almost anything. Use expect.any(${predicate.name}).`,
    );
  }
  const verdict = predicate(actual);
  if (!isThenable(verdict)) return Boolean(verdict);
  verdict.then(undefined, () => {});
  throw new UsageError('A predicate returned a promise, which would always count as true. Make it synchronous.');
}

function issuesOf(schema: Schema, actual: unknown, path: Path): Difference[] {
  const result = schema['~standard'].validate(actual);
  if (isThenable(result)) {
    result.then(undefined, () => {});
    throw new UsageError(
      'The schema validates asynchronously, or one of its checks threw. Matchers need a synchronous one.',
    );
  }
  return (result.issues ?? []).map(({ message, path: inner = [] }) => ({
    path: [...path, ...inner.map((part) => (typeof part === 'object' ? part.key : part))],
    expected: schema,
    issue: message,
  }));
}
