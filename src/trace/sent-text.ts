import { unescape as decodePercents } from 'node:querystring';
import { digestOf } from './digest.ts';
import { roleFrom } from './message-text.ts';
import { asText } from './print.ts';
import type { Message } from './types.ts';
import { asList, at, type Fields, isObject, tagOf } from './values.ts';

/** Keys under which one word is no text for the model: it says what kind of thing a part is, or is its id, or is opaque. */
const NO_TEXT =
  /^(type|role|status|detail|format|ttl|ids?|\w+(_id|Id)s?|(media|mime)(_t|T)ype|\w*[sS]ignature|(\w*[eE]ncrypted|redacted)\w+)$/;
/** Keys under which a tool's input or result stands. That is the app's data, which a model reads as JSON. */
const DATA = /^(input|args|arguments|response|value|json|variables)$/;
/** Keys under which a file stands. */
const FILE = /^(data|file|file_data|image|audio|url|image_url)$/;
const FILE_ID = /^file_?id$/i;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|csv)\b/;

/**
 * Every text in what is sent to a model, whatever its shape: messages, parts, options or the body of a request. A part
 * that we have never seen is kept, since a secret in it would have leaked all the same. `onFile` gets the
 * content or the id of each file that has no text.
 */
export function textsIn(sent: unknown, onFile?: (file: unknown) => void): Message[] {
  const texts: Message[] = [];
  const seen = new Set<object>();
  const visit = (value: unknown, role: Message['role']): void => {
    if (typeof value === 'string' && value !== '') texts.push({ role, content: value });
    if (!isObject(value) || ArrayBuffer.isView(value) || seen.has(value)) return;
    seen.add(value);
    const speaker = value.role === undefined ? role : roleFrom(value.role);
    if (Array.isArray(value)) {
      for (const item of value) visit(item, speaker);
      return;
    }
    for (const key of Object.keys(value)) {
      const item = value[key];
      if (FILE_ID.test(key)) onFile?.(item);
      if (NO_TEXT.test(key) && asList(item).every((word) => typeof word === 'string' && !/\s/.test(word))) continue;
      if (key === 'source' && isTextDocument(value))
        visit(Buffer.from(value.source.bytes, 'base64').toString(), speaker);
      else if (key === 'source' && 'format' in value && at(item, 'bytes')) onFile?.(at(item, 'bytes'));
      else if (key === 'images' && 'role' in value) asList(item).map((file) => onFile?.(file));
      else if (FILE.test(key)) {
        const text = fileText(item, value);
        if (text === undefined) onFile?.(item);
        visit(text, speaker);
      } else visit(DATA.test(key) && isObject(item) && !holdsParts(item) ? asText(item) : item, speaker);
    }
  };
  visit(sent, 'system');
  return texts;
}

/** Whether this is a document of Bedrock's Converse whose base64 holds text. */
export function isTextDocument(part: Fields): part is Fields & { source: { bytes: string } } {
  return /^(txt|md|csv|html)$/.test(String(part.format)) && typeof at(part, 'source.bytes') === 'string';
}

/** Tells one file from another without keeping it. */
export function fileDigest(file: unknown): string {
  return digestOf(ArrayBuffer.isView(file) ? (file as Uint8Array) : String(file));
}

function holdsParts(value: object): boolean {
  return Array.isArray(value) && value.every((item) => isObject(item) && ('type' in item || 'role' in item));
}

/** The text of a file that is given as a URL, as base64 or as bytes. A picture or a sound has none. */
function fileText(file: unknown, part: Fields): unknown {
  if (tagOf(file) === 'URL') return fileText(String(file), part);
  const [, urlType, isBase64, urlData] =
    (typeof file === 'string' && /^data:([^,]*?)(;base64)?,(.*)$/s.exec(file)) || [];
  const type = urlType ?? part.mediaType ?? part.media_type ?? part.mimeType ?? part.mime_type;
  const isLink = typeof file === 'string' && /^[a-z][\w+.-]*:\/\//i.test(file);
  if (isLink || (isObject(file) && !ArrayBuffer.isView(file))) return file;
  if (typeof type !== 'string') return part.type === 'image' || 'format' in part ? undefined : file;
  if (!TEXT_TYPE.test(type)) return undefined;
  if (ArrayBuffer.isView(file)) return new TextDecoder().decode(file as Uint8Array);
  if (urlData !== undefined) return isBase64 ? Buffer.from(urlData, 'base64').toString() : decodePercents(urlData);
  // Some formats give a text file as it is, and others as base64.
  return typeof file === 'string' && /^[\w+/=\s-]+$/.test(file) ? [file, Buffer.from(file, 'base64').toString()] : file;
}
