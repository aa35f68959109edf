import { asText } from '../../trace/print.ts';
import { at, type Fields, isObject, jsonIn } from '../../trace/values.ts';
import { listAt, textAt, type WireCall } from './format.ts';

/** A call whose arguments may still be arriving. */
interface OpenCall extends Omit<WireCall, 'json'> {
  index: unknown;
  pieces: string[];
}

/** The calls in one choice of Chat Completions. Compatible servers split them over a stream in many ways. */
export class ChatCalls {
  readonly #calls: OpenCall[] = [];
  readonly #hosted = new Map<unknown, WireCall>();

  /** Adds the calls of a whole message, or the pieces of them that a stream's delta holds. */
  add(message: unknown, isDelta: boolean): void {
    const legacy = at(message, 'function_call');
    const parts = listAt(message, 'tool_calls');
    if (legacy) parts.push({ index: -1, function: legacy });
    for (const part of parts) {
      const piece = asText(at(part, 'function.arguments') ?? at(part, 'custom.input') ?? '');
      const begun = isDelta ? this.#continuedBy(part, piece) : undefined;
      const call = begun ?? { id: '', name: '', index: part.index, pieces: [] };
      if (!begun) this.#calls.push(call);
      call.id ||= textAt(part, 'id');
      call.name ||= nameOf(part);
      if (piece) call.pieces.push(piece);
      if (part.custom) call.isCustom = true;
    }
    // Groq lists the tools that it ran, and OpenAI shows a search only by its citations.
    for (const tool of listAt(message, 'executed_tools')) {
      const name = textAt(tool, 'name') || textAt(tool, 'type');
      this.#addHosted(tool.index ?? this.#hosted.size, name, textAt(tool, 'arguments'), tool.output);
    }
    const citations = listAt(message, 'annotations').filter(({ type }) => type === 'url_citation');
    if (citations.length > 0) this.#addHosted('search', 'web_search', '', citations);
  }

  all(): WireCall[] {
    const calls = this.#calls.map(({ index: _, pieces, ...call }) => ({ ...call, json: joined(pieces) }));
    return [...calls, ...this.#hosted.values()];
  }

  #addHosted(key: unknown, name: string, json: string, output: unknown): void {
    this.#hosted.set(key, { id: '', name, json, isHosted: true, result: { output } });
  }

  /** The call that a piece goes on with. Some servers give no index, and some give every call the same index or id. */
  #continuedBy(part: Fields, piece: string): OpenCall | undefined {
    const [id, name, hasIndex] = [textAt(part, 'id'), nameOf(part), typeof part.index === 'number'];
    const candidates = this.#calls.filter(({ index }) => !hasIndex || index === part.index);
    const call = candidates.findLast((other) => id && other.id === id) ?? candidates.at(-1);
    if (!call?.name || !name) return call;
    if (id && call.id && id !== call.id) return undefined;
    // Some servers name the tool in every piece, and parsing the arguments each time would take quadratic time.
    const json = /(^|[}\]])\s*$/.test(call.pieces.at(-1) ?? '') ? joined(call.pieces) : '';
    const isComplete = isObject(jsonIn(json));
    if (name !== call.name) return hasIndex && !isComplete ? call : undefined;
    const isRepeat = (id !== '' || hasIndex) && (piece === '' || piece === json);
    return !isComplete || isRepeat ? call : undefined;
  }
}

/** The name in a tool's definition or in a call to it. */
export function nameOf(tool: Fields): string {
  return textAt(tool, 'function.name') || textAt(tool, 'custom.name') || textAt(tool, 'name');
}

/** Some servers repeat the arguments so far in each piece, or all of them in the last. */
function joined(pieces: string[]): string {
  const [all, last = ''] = [pieces.join(''), pieces.at(-1)];
  const earlier = pieces.slice(0, -1);
  const repeats = earlier.every((piece) => last.startsWith(piece)) || earlier.join('') === last;
  return repeats && jsonIn(all) === undefined && isObject(jsonIn(last)) ? last : all;
}
