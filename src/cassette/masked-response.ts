import type { WireEvent, WireResponse } from '../session/replayer.ts';
import { append, defined, type Fields, isObject, jsonIn } from '../trace/values.ts';
import { emptied, LOGPROBS, maskedValue, revealsSecret } from './masked-body.ts';
import type { Masker } from './masker.ts';

/** The fields in which a stream delivers text piece by piece, and those that say which text a piece belongs to. */
const PIECE = /^(\w*(content|text|delta|transcript)|arguments|partial_json|thinking|reasoning|refusal|response|token)$/;
const PIECE_OWNERS = ['type', 'index', 'output_index', 'content_index', 'contentBlockIndex'];
/** A call's input that arrives whole. Only in Bedrock's `toolUse` does `input` come in pieces. */
const WHOLE_INPUT = /^(args|input)$/;

interface Field {
  holder: Fields;
  key: string;
}

export function maskedResponse(response: WireResponse, masker: Masker): WireResponse {
  const { body, events, text, base64, error } = response;
  const content = {
    body: maskedValue(body, masker, 'reply'),
    events: events && maskedEvents(events, masker),
    text: text && maskedText(text, masker),
    base64: base64 && masker.base64(base64),
    error: error && { ...error, message: masker.text(error.message) },
  };
  return { ...response, ...defined(content) };
}

function maskedEvents(events: WireEvent[], masker: Masker): WireEvent[] {
  const payloads = events.map(({ data }) => data);
  const masked = maskedStream(payloads, masker);
  return events.map(({ event, data, text }, index) => ({
    ...(event !== undefined && { event }),
    ...(data ? { data: masked[index] as Fields } : { text: masker.text(text ?? '') }),
  }));
}

/** Some providers stream one JSON object to a line. */
function maskedText(text: string, masker: Masker): string {
  const lines = text.trimEnd().split('\n').map(jsonIn);
  if (!lines.every(isObject)) return masker.text(text);
  const masked = maskedStream(lines, masker).map((line) => JSON.stringify(line));
  return masked.every((line, index) => line === JSON.stringify(lines[index])) ? text : `${masked.join('\n')}\n`;
}

/** A value may be spread over several events. A text that needs masking then moves whole into its first piece. */
function maskedStream(given: unknown[], masker: Masker): unknown[] {
  const chunks = structuredClone(given);
  const { texts, logprobs } = piecesIn(chunks);
  // Mask each text whole, since a rule may match a single piece although it does not match the text.
  const pieces = texts.map((fields) => fields.map(({ holder, key }) => holder[key] as string));
  for (const { holder, key } of texts.flat()) holder[key] = '';
  const masked = pieces.map((parts) => {
    const joined = masker.text(parts.join(''), 'model');
    return joined === parts.join('') ? parts : [joined];
  });
  const tokens = logprobs.map(({ holder, key }) => holder[key]);
  if (masked.some((parts, index) => parts !== pieces[index]) || revealsSecret(tokens, masker))
    for (const { holder, key } of logprobs) holder[key] = emptied(holder[key]);

  const copies = chunks.map((chunk) => maskedValue(chunk, masker, 'reply'));
  for (const [text, fields] of texts.entries())
    for (const [index, { holder, key }] of fields.entries()) holder[key] = masked[text]?.[index] ?? '';
  fillPieces(copies, chunks);
  return copies;
}

/** Puts the pieces back where `copy` has none. A field that a key's rule has masked keeps its mask. */
function fillPieces(copy: unknown, source: unknown): void {
  if (!isObject(copy) || !isObject(source)) return;
  for (const key of Object.keys(copy)) {
    if (copy[key] === '') copy[key] = source[key] ?? '';
    else fillPieces(copy[key], source[key]);
  }
}

export function piecesIn(chunks: unknown[]): { texts: Field[][]; logprobs: Field[] } {
  const texts = new Map<string, Field[]>();
  const logprobs: Field[] = [];
  const collect = (holder: unknown, path: string): void => {
    if (!isObject(holder)) return;
    const here = `${path} ${PIECE_OWNERS.map((key) => holder[key]).join()}`;
    for (const [key, value] of Object.entries(holder)) {
      if (LOGPROBS.test(key)) logprobs.push({ holder, key });
      else if (typeof value === 'string' && (PIECE.test(key) || (key === 'input' && path.endsWith('toolUse'))))
        append(texts, `${here} ${key}`, { holder, key });
      else if (!WHOLE_INPUT.test(key)) collect(value, `${here} ${key}`);
    }
  };
  for (const chunk of chunks) collect(chunk, '');
  return { texts: [...texts.values()], logprobs };
}
