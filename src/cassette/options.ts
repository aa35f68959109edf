import { types } from 'node:util';
import { check, checkOptions, FUNCTION, listOf, NON_EMPTY, oneOf, REDACTION, rule } from '../support/check.ts';
import { isPlainObject } from '../trace/values.ts';

/** Where a run's model traffic is kept, and how. */
export interface CassetteOptions {
  /** Relative to the working directory. */
  path: string;
  /**
   * `none` only replays, `missing` records what the file lacks, and `all` records everything anew. The default is the
   * variable `AGENT_RECORD`, or else `none`.
   */
  record?: 'none' | 'missing' | 'all';
  /** Also records these tools' results, or every tool's, so that a replay does not run them. */
  tools?: readonly string[] | boolean;
  /** Text to ignore when requests are matched, or a function that rewrites each string of a request for that. */
  normalize?: readonly RegExp[] | ((text: string) => string);
  /** Kept out of the file. A string masks the value of every key of that name, and a RegExp the text that it matches. */
  redact?: readonly (string | RegExp)[];
}

export const CASSETTE = rule(
  'a path, or an object with one',
  (value) => NON_EMPTY.accepts(value) || isPlainObject(value),
);

const MODE = oneOf('none', 'missing', 'all');
const TOOL_NAMES = listOf('', NON_EMPTY);
const PATTERNS = listOf('', rule('', types.isRegExp));
const OPTIONS = {
  path: NON_EMPTY,
  record: MODE,
  tools: rule('a list of tool names, or true', (value) => typeof value === 'boolean' || TOOL_NAMES.accepts(value)),
  normalize: rule('a list of RegExps, or a function', (value) => FUNCTION.accepts(value) || PATTERNS.accepts(value)),
  redact: REDACTION,
};

export function cassetteOptions(given: string | CassetteOptions): CassetteOptions {
  const options = typeof given === 'string' ? { path: given } : given;
  checkOptions(options, OPTIONS, 'cassette');
  check(options.path, NON_EMPTY, 'cassette: `path`');
  if (process.env.AGENT_RECORD) check(process.env.AGENT_RECORD, MODE, 'The variable AGENT_RECORD');
  return options;
}
