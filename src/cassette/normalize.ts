import { UsageError } from '../support/usage-error.ts';
import { replaceMatches } from '../trace/masking.ts';
import { CHAT_ID } from '../trace/names.ts';
import { brief } from '../trace/print.ts';
import { isObject } from '../trace/values.ts';
import { IGNORED } from './masks.ts';
import type { CassetteOptions } from './options.ts';

export type Normalize = CassetteOptions['normalize'];

/** The random names of the files to which `deepagents` moves a summarised history, and a long message. */
const HISTORY_FILE = /(\/session_)[\da-f]{8}(?=\.md)|(\/conversation_history\/)[\da-f]{12}\b/g;
/** The random id that Mastra adds to a workflow's result, in JSON text. Gemini gets it as a field. */
const RUN_ID = /("runId":")[\da-f-]{36}(?="})/g;

/** A request without what does not count when it is matched. With `numbers`, `normalize` sees those too. */
export function normalized(value: unknown, normalize: Normalize, numbers = true): unknown {
  if (typeof value === 'string') {
    // A prompt that is read from a file has CRLF in a Windows checkout.
    const text = value.replaceAll('\r\n', '\n').replace(HISTORY_FILE, `$1$2${IGNORED}`);
    return applied(normalize, text.replace(RUN_ID, `$1${IGNORED}`).replace(CHAT_ID, IGNORED));
  }
  if (typeof value === 'number' && numbers) {
    const text = applied(normalize, String(value));
    return text === String(value) ? value : text;
  }
  if (Array.isArray(value)) return value.map((item) => normalized(item, normalize, numbers));
  if (!isObject(value)) return value;
  // A result's id names its call. LangChain adds the tool's name to a replayed result, where the tool may have left it out.
  const isResult = value.role === 'tool' && 'tool_call_id' in value;
  // The gateway's body holds the headers too, and they name the SDK's version.
  const fields = Object.entries(value).filter(([key]) => !(isResult && key === 'name') && key !== 'user-agent');
  if (typeof value.runId === 'string' && /^[\da-f-]{36}$/.test(value.runId) && ('result' in value || 'error' in value))
    fields.push(['runId', IGNORED]);
  return Object.fromEntries(fields.map(([key, item]) => [key, normalized(item, normalize, numbers)]));
}

function applied(normalize: Normalize, text: string): string {
  if (typeof normalize !== 'function') return normalize ? replaceMatches(text, normalize, IGNORED) : text;
  let rewritten: unknown;
  try {
    rewritten = normalize(text);
  } catch (cause) {
    const message = `cassette: \`normalize\` gets each string of a request, and threw for ${brief(text)}: ${cause}`;
    throw new UsageError(message, { cause });
  }
  if (typeof rewritten === 'string') return rewritten;
  throw new UsageError(
    `cassette: \`normalize\` must return a string, but for ${brief(text)} it returned ${brief(rewritten)}.`,
  );
}
