import {
  ANYTHING,
  BOOLEAN,
  COUNT,
  check,
  checkOptions,
  DURATION,
  NON_EMPTY,
  nearKey,
  type Rules,
  rule,
  STRING,
  unknownKey,
} from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { brief } from '../trace/print.ts';
import { type Fields, isError, isPlainObject } from '../trace/values.ts';
import type { ParsedTurn, ScriptedCall, ScriptedFailure, Turn, TurnExtras } from './types.ts';

const RESULT: Rules = { returns: ANYTHING, throws: STRING };
const CALLS: Record<string, Rules> = {
  tool: { tool: NON_EMPTY, input: ANYTHING, rawInput: STRING, refused: BOOLEAN, ...RESULT },
  handoff: { handoff: NON_EMPTY, refused: BOOLEAN },
  delegate: { delegate: NON_EMPTY, input: STRING, refused: BOOLEAN, ...RESULT },
};
const FAILURE = rule('an Error, a message or { status, message? }', (value) => {
  if (!isPlainObject(value)) return typeof value === 'string' || isError(value);
  return value.status !== undefined;
});
const TURNS: Record<string, Rules> = {
  ...CALLS,
  calls: { calls: rule('a list of calls', Array.isArray) },
  output: { output: ANYTHING },
  error: { error: FAILURE },
  disconnect: { disconnect: rule('true', (value) => value === true) },
};
const EXTRAS: Rules = { text: STRING, usage: rule('{ prompt, completion }', isPlainObject), delay: DURATION };
const STATUS = rule(
  'an HTTP error status',
  (value) => Number.isInteger(value) && Number(value) >= 400 && Number(value) < 600,
);
const HTTP_FAILURE: Rules = { status: STATUS, message: STRING };
const CALL = rule(
  'a call such as { tool, input }, because a list inside the turns makes parallel calls',
  isPlainObject,
);

/** Checks a turn, and names `label` in what it throws. */
export function parseTurn(turn: unknown, label: string): ParsedTurn {
  const parsed: ParsedTurn = { label, source: turn as Turn, text: '', calls: [], isOutput: false };
  if (typeof turn === 'string') return { ...parsed, text: turn };
  if (Array.isArray(turn)) return { ...parsed, calls: parseCalls(turn, label) };
  check(turn, rule('a string, an object such as { tool, input } or a list of calls', isPlainObject), label);

  const fields = turn as Fields & TurnExtras;
  const kind = fields.text !== undefined && kindsOf(fields, TURNS).length === 0 ? 'text' : kindOf(fields, TURNS, label);
  checkOptions(fields, { ...TURNS[kind], ...EXTRAS }, label, 'field');
  parsed.text = fields.text ?? '';
  parsed.delay = fields.delay;
  if (fields.usage) parsed.tokens = parseUsage(fields.usage, `${label}.usage`);
  if (kind in CALLS) parsed.calls = [checkedCall(fields, label)];
  if (kind === 'calls') parsed.calls = parseCalls(fields.calls as unknown[], `${label}.calls`);
  if (kind === 'error') parsed.error = fields.error as ScriptedFailure;
  if (isPlainObject(parsed.error)) checkOptions(parsed.error, HTTP_FAILURE, `${label}.error`, 'field');
  if (kind === 'disconnect') parsed.disconnects = true;
  if (kind === 'output') {
    if (parsed.text)
      throw new UsageError(
        `${label} has both \`output\` and \`text\`. A model writes its output as its text: keep one.`,
      );
    parsed.isOutput = true;
    parsed.text = toJson(fields.output, `${label}.output`);
  }
  return parsed;
}

function kindsOf(fields: Fields, kinds: Record<string, Rules>): string[] {
  return Object.keys(kinds).filter((kind) => fields[kind] !== undefined);
}

function kindOf(fields: Fields, kinds: Record<string, Rules>, label: string): string {
  const [kind, other] = kindsOf(fields, kinds);
  if (other) {
    throw new UsageError(
      `${label} has both \`${kind}\` and \`${other}\`. Give each its own turn, or list parallel calls as [call, call].`,
    );
  }
  if (kind) return kind;
  const names = kinds === TURNS ? [...Object.keys(kinds), 'text'] : Object.keys(kinds);
  const typo = Object.keys(fields).find((key) => !names.includes(key) && nearKey(key, names));
  if (typo) throw unknownKey(typo, names, label, 'field');
  throw new UsageError(`${label} needs one of ${names.join(', ')}, but it is ${brief(fields)}.`);
}

function parseCalls(calls: unknown[], label: string): ScriptedCall[] {
  if (calls.length === 0)
    throw new UsageError(`${label} is an empty list of calls. Add a call, or answer with a string.`);
  return Array.from(calls, (call, index) => {
    const at = `${label}[${index}]`;
    check(call, CALL, at);
    checkOptions(call, CALLS[kindOf(call as Fields, CALLS, at)] ?? {}, at, 'field');
    return checkedCall(call as Fields, at);
  });
}

function checkedCall(fields: Fields, label: string): ScriptedCall {
  const call = bareCall(fields, label);
  const { returns, throws } = fields;
  if (!('returns' in fields) && throws === undefined) return call;
  if (returns !== undefined && throws !== undefined)
    throw new UsageError(`${label} has both \`returns\` and \`throws\`. Keep one.`);
  if (call.refused) throw new UsageError(`${label} is to be refused, so it can neither return nor throw.`);
  return { ...call, ...(throws === undefined ? { returns } : { throws }) } as ScriptedCall;
}

function bareCall({ tool, handoff, delegate, input, rawInput, refused }: Fields, label: string): ScriptedCall {
  if (rawInput !== undefined) {
    if (input !== undefined) throw new UsageError(`${label} has both \`input\` and \`rawInput\`. Keep one.`);
    return { tool, rawInput, refused: refused ?? true } as ScriptedCall;
  }
  if (delegate !== undefined) {
    check(input, rule('the task, as a string', STRING.accepts), `${label}: \`input\``);
    return { delegate, input, refused } as ScriptedCall;
  }
  if (handoff !== undefined) return { handoff, refused } as ScriptedCall;
  const json = toJson(input === undefined ? {} : input, `${label}.input`);
  return { tool, input: JSON.parse(json), refused } as ScriptedCall;
}

function parseUsage(usage: NonNullable<TurnExtras['usage']>, label: string): ParsedTurn['tokens'] {
  checkOptions(usage, { prompt: COUNT, completion: COUNT, cached: COUNT }, label, 'field');
  check(usage.prompt, COUNT, `${label}: \`prompt\``);
  check(usage.completion, COUNT, `${label}: \`completion\``);
  const { prompt, completion, cached } = usage;
  if (Number(cached) > prompt)
    throw new UsageError(`${label}: \`cached\` is a part of \`prompt\`, so it cannot be more than ${prompt}.`);
  return { prompt, completion, total: prompt + completion, ...(cached && { cached }) };
}

export function toJson(value: unknown, label: string): string {
  try {
    return JSON.stringify(value, refuseLossy);
  } catch (cause) {
    throw new UsageError(`${label} must be JSON, as a model would write it: ${messageOf(cause).split('\n')[0]}.`);
  }
}

/** JSON.stringify would quietly drop these, or turn them into `{}` or `null`. */
function refuseLossy(_key: string, value: unknown): unknown {
  const isLossy =
    ['function', 'symbol', 'bigint'].includes(typeof value) ||
    (typeof value === 'number' && !Number.isFinite(value)) ||
    value instanceof Map ||
    value instanceof Set;
  if (isLossy) throw new Error(`it holds ${brief(value)}`);
  return value;
}
