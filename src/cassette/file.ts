import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { z } from 'zod';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { isObject } from '../trace/values.ts';
import { KIND } from './masks.ts';
import { replayedResult } from './stored-result.ts';

export const FORMAT = 'agent-matchers/cassette';
/** Users commit these files. A change that an old one would not satisfy needs a new version and a migration. */
const CASSETTE_VERSION = 1;
const MAX_MEGABYTES = 100;
/** Above what a tool's result takes once it is encoded, and below what overflows a recursive reader's stack. */
const MAX_DEPTH = 1000;

const Encoded = z.unknown().refine(isDecodable, 'Expected a value as a recording stores it');
const Fields = z.custom<Record<string, unknown>>(isObject, 'Expected an object');
const hasOneOf = (...keys: string[]) =>
  [(value: object) => keys.filter((key) => key in value).length === 1, `Expected one of ${keys.join(', ')}`] as const;

/** Which runs of the file an entry belongs to. `trial` and `turn` count from 0, which is left out. owners.ts explains `usedBy`. */
const RUN_KEY = {
  agent: z.string(),
  part: z.string().optional(),
  trial: z.int().positive().optional(),
  turn: z.int().positive().optional(),
  usedBy: z.array(z.string()).nonempty().optional(),
};

/** The kind of each mask in an entry's request or input, in the order of sorted keys. */
const Masks = z.array(z.string().regex(KIND, 'Expected the kind of a mask')).optional();
/** The index of a mask in the request, or a substitute for a secret that the model made up. */
const Source = z.union([z.int().nonnegative(), z.string()]);
const Thrown = z.strictObject({ name: z.string(), message: z.string() });
const Event = z.strictObject({ event: z.string().optional(), data: Fields.optional(), text: z.string().optional() });

const RequestEntry = z.strictObject({
  ...RUN_KEY,
  request: z.strictObject({ method: z.string(), path: z.string(), body: Fields }),
  masks: Masks,
  /** For each mask in the response, where a replay takes its value from, as text or as a number. */
  repeats: z.array(z.union([Source, z.strictObject({ number: Source })]).nullable()).optional(),
  response: z
    .strictObject({
      status: z.int().refine((status) => status === 0 || (status >= 200 && status < 600), 'Expected an HTTP status'),
      contentType: z.string().regex(/^[\t -~\x80-\xff]*$/, 'Expected the value of a header'),
      body: z.unknown().optional(),
      events: z.array(Event.refine(...hasOneOf('data', 'text'))).optional(),
      text: z.string().optional(),
      base64: z.base64().optional(),
      error: Thrown.optional(),
      dropped: z.literal(true).optional(),
      unterminated: z.literal(true).optional(),
      abandoned: z.literal(true).optional(),
      shouldRetry: z.boolean().optional(),
      retryAfter: z.literal(false).optional(),
    })
    .refine(...hasOneOf('body', 'events', 'text', 'base64', 'error'))
    .refine(({ status, error }) => (status === 0) === (error !== undefined), 'Expected status 0 with `error` only'),
});

const ToolEntry = z
  .strictObject({
    ...RUN_KEY,
    tool: z.string(),
    input: z.unknown(),
    masks: Masks,
    output: Encoded.optional(),
    error: Thrown.optional(),
    thrown: Encoded.optional(),
    live: z.literal(true).optional(),
  })
  .refine(...hasOneOf('output', 'error', 'live'));

const File = z.strictObject({
  format: z.literal(FORMAT),
  version: z.literal(CASSETTE_VERSION),
  requests: z.array(RequestEntry),
  tools: z.array(ToolEntry).default([]),
});

export type RequestEntry = z.infer<typeof RequestEntry>;
export type ToolEntry = z.infer<typeof ToolEntry>;
export type Entry = RequestEntry | ToolEntry;

/** What is matched: a request's method, path and body, or a tool's name and input. */
export type Query = RequestEntry['request'] | Pick<ToolEntry, 'tool' | 'input'>;

export function queryOf(entry: Entry): Query {
  return 'request' in entry ? entry.request : { tool: entry.tool, input: entry.input };
}

/** The last file that was read or written. Its tests tend to follow each other, and comparing is faster than parsing. */
let last: { text: string; entries: Entry[] } | undefined;

/** The path holds a file that is no cassette, which no recording may overwrite. */
export class OtherFileError extends UsageError {}

/** A file's entries, or `undefined` if there is no such file. */
export function readCassette(path: string): Entry[] | undefined {
  const text = textOf(path);
  if (text !== undefined && text !== last?.text) last = { text, entries: parse(text, path) };
  return text === undefined ? undefined : last?.entries;
}

function textOf(path: string): string | undefined {
  try {
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined) return undefined;
    if (size > MAX_MEGABYTES * 1e6) throw new Error(`it is larger than ${MAX_MEGABYTES} MB`);
    const bytes = readFileSync(path);
    if (!isUtf8(bytes)) throw new Error('it is not UTF-8. Restore it, or record it anew with AGENT_RECORD=all');
    return new TextDecoder().decode(bytes);
  } catch (cause) {
    throw new UsageError(`The cassette ${path} cannot be read: ${messageOf(cause)}.`, { cause });
  }
}

function parse(text: string, path: string): Entry[] {
  const damaged = (why: string): UsageError =>
    new UsageError(`The cassette ${path} ${why}. Restore it, or record it anew with AGENT_RECORD=all.`);
  const other = (): UsageError =>
    new OtherFileError(
      `The cassette ${path} lacks "format": "${FORMAT}", so it is some other file. Choose another path.`,
    );
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    const conflict = text.split('\n').findIndex((line) => /^(<{7}|={7}|>{7})( |\r?$)/.test(line));
    if (conflict >= 0) throw damaged(`has a merge conflict at line ${conflict + 1}`);
    if (/^\s*[^\s{]/.test(text) && !text.includes(FORMAT)) throw other();
    throw damaged(text.trim() === '' ? 'is empty' : `is not JSON in UTF-8: ${messageOf(error)}`);
  }
  if (!isObject(json) || json.format !== FORMAT) throw other();
  if (typeof json.version === 'number' && json.version > CASSETTE_VERSION) {
    throw new UsageError(
      `The cassette ${path} has version ${json.version}, and this agent-matchers reads up to version ${CASSETTE_VERSION}. Upgrade agent-matchers.`,
    );
  }
  if (isTooDeep(json)) throw damaged(`is nested deeper than ${MAX_DEPTH} levels`);
  const { data, error } = File.safeParse(json);
  const [issue] = error?.issues ?? [];
  if (!data)
    throw damaged(`is damaged at ${z.core.toDotPath(issue?.path ?? []) || 'its top level'}: ${issue?.message}`);
  return [...data.requests, ...data.tools];
}

function isTooDeep(value: unknown, depth = 1): boolean {
  return isObject(value) && (depth > MAX_DEPTH || Object.values(value).some((item) => isTooDeep(item, depth + 1)));
}

/** A value that cannot be decoded must fail the file. In a replay, the model would get the error as the tool's own. */
function isDecodable(json: unknown): boolean {
  try {
    replayedResult(json);
    return true;
  } catch {
    return false;
  }
}

/** Unlike `localeCompare`, this gives the same order on every machine. */
export const compareText = (a = '', b = ''): number => Number(a > b) - Number(a < b);

export function cassetteText(entries: Entry[]): string {
  if (isTooDeep({ entries })) throw new Error(`it would be nested deeper than ${MAX_DEPTH} levels`);
  const sorted = entries.toSorted(
    (a, b) => compareText(a.part, b.part) || (a.trial ?? 0) - (b.trial ?? 0) || (a.turn ?? 0) - (b.turn ?? 0),
  );
  const requests = sorted.filter((entry) => 'request' in entry);
  const tools = sorted.filter((entry) => 'tool' in entry);
  const text = `${JSON.stringify({ format: FORMAT, version: CASSETTE_VERSION, requests, ...(tools.length > 0 && { tools }) }, null, 2)}\n`;
  if (Buffer.byteLength(text) > MAX_MEGABYTES * 1e6) throw new Error(`it would be larger than ${MAX_MEGABYTES} MB`);
  // Reading the text back refuses a file that no later run could open.
  last = { text, entries: parse(text, 'that was about to be written') };
  return text;
}
