import { createHash } from 'node:crypto';
import type { ModelRequest } from '../session/replayer.ts';
import { promptText } from '../trace/message-text.ts';
import { asText } from '../trace/print.ts';
import { asList, type Fields, isObject } from '../trace/values.ts';
import { listAt, textAt } from './formats/format.ts';
import { BEDROCK_EMBEDDINGS, modelOf } from './request.ts';

/** The length of a model's vectors where the request asks for none. The first pattern that fits its id decides. */
const SIZES: [model: RegExp, size: number][] = [
  [/text-embedding-3-large|gemini-embedding|nova-.*embeddings/, 3072],
  [/embed-.*light|minilm|bge-small/i, 384],
  [/voyage-3-lite/, 512],
  [/embedding-00[145]|multilingual-embedding|nomic-embed|embeddinggemma|bge-base/, 768],
  [/mistral-embed|voyage|embed-\w+-v3|titan-embed-(text-v2|image)|mxbai|bge-/, 1024],
];
/** That of OpenAI's small models, and of Cohere's v4. */
const USUAL_SIZE = 1536;
const SIZE_KEY = /^(dimensions|output_?dimension(ality)?|embeddingDimension|outputEmbeddingLength)$/i;
/** Each word adds to several places, so that no two words become one by chance. */
const PLACES_PER_WORD = 8;

/** Made on first use, since it loads the rules for words of every language. */
let words: Intl.Segmenter | undefined;

/** The reply to a request for embeddings, in its API's form, or `undefined` for any other request. */
export function scriptedEmbeddings(request: ModelRequest): Fields | undefined {
  const { url, body } = request;
  const model = modelOf(request) ?? '';
  const size = sizeIn(body) ?? SIZES.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_SIZE;
  const embed = (input: unknown): number[] => vectorOf(asText(input), size);
  const ofContent = (holder: Fields): Fields => ({ values: embed(promptText(listAt(holder, 'content.parts'), ' ')) });
  // A list of numbers is one text, given as tokens.
  const isTokens = Array.isArray(body.input) && typeof body.input[0] === 'number';
  const inputs = isTokens ? [body.input] : asList(body.input ?? body.texts ?? body.values ?? []);
  const isOnBedrock = BEDROCK_EMBEDDINGS.test(url.pathname);
  // On Bedrock each maker has its own form: these are Titan's and Nova's, and Cohere's is the one below.
  if (isOnBedrock && 'inputText' in body) return { embedding: embed(body.inputText), inputTextTokenCount: 0 };
  const novaText = textAt(body, 'singleEmbeddingParams.text.value');
  if (isOnBedrock && novaText) return { embeddings: [{ embeddingType: 'TEXT', embedding: embed(novaText) }] };
  switch (isOnBedrock && 'texts' in body ? 'embed' : /[/:]([\w-]+)$/.exec(url.pathname)?.[1]) {
    case 'embeddings': {
      // Ollama's older API takes one text.
      if ('prompt' in body) return { embedding: embed(body.prompt) };
      const encode = (vector: number[]): unknown => encoded(vector, body.output_dtype ?? body.encoding_format);
      const data = inputs.map((input, index) => ({ object: 'embedding', index, embedding: encode(embed(input)) }));
      const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };
      return { id: 'scripted', object: 'list', model, data, usage };
    }
    case 'embedding-model':
      return { embeddings: inputs.map(embed), usage: { tokens: 0 } };
    case 'embedContent':
      return { embedding: ofContent(body) };
    case 'batchEmbedContents':
      return { embeddings: listAt(body, 'requests').map(ofContent) };
    case 'embed': {
      // Cohere groups the vectors by type where it is asked for types. Ollama never is.
      const vectors = inputs.map(embed);
      const byType = asList(body.embedding_types ?? []).map((type) => [type, vectors.map((one) => encoded(one, type))]);
      const embeddings = byType.length > 0 ? Object.fromEntries(byType) : vectors;
      return { id: 'scripted', model, embeddings, texts: inputs, meta: { billed_units: { input_tokens: 0 } } };
    }
    default:
      return undefined;
  }
}

/** A vector in one of the number types that OpenAI, Cohere and Voyage offer. Binary ones have eight signs to a byte. */
function encoded(vector: number[], type: unknown): unknown {
  if (type === 'base64') return Buffer.from(new Float32Array(vector).buffer).toString('base64');
  const offset = type === 'uint8' ? 128 : type === 'binary' ? -128 : 0;
  if (type === 'int8' || type === 'uint8') return vector.map((value) => Math.round(value * 127) + offset);
  if (type !== 'binary' && type !== 'ubinary') return vector;
  const bytes =
    vector
      .map((value) => Number(value > 0))
      .join('')
      .match(/.{1,8}/g) ?? [];
  return bytes.map((bits) => Number.parseInt(bits.padEnd(8, '0'), 2) + offset);
}

/** The length that a request asks for, at whichever depth its API has that setting. */
function sizeIn(value: unknown): number | undefined {
  if (!isObject(value)) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const size = SIZE_KEY.test(key) && Number.isInteger(item) && Number(item) > 0 ? Number(item) : sizeIn(item);
    if (size) return size;
  }
  return undefined;
}

/** A vector of length 1, to which each word of the text adds at places that its hash picks. */
function vectorOf(text: string, size: number): number[] {
  const vector = new Array<number>(size).fill(0);
  words ??= new Intl.Segmenter('en', { granularity: 'word' });
  const segments = [...words.segment(text.normalize('NFKC').toLowerCase())];
  const found = segments.filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment);
  for (const word of new Set(found.length > 0 ? found : [text])) {
    const hash = createHash('sha256').update(word).digest();
    for (let place = 0; place < PLACES_PER_WORD; place++) {
      const bits = hash.readInt32LE(4 * place);
      const index = Math.abs(bits) % size;
      // Uneven weights, so that even in a short vector the signs never cancel out.
      vector[index] = (vector[index] as number) + Math.sign(bits) * (1 + Math.abs(bits) / 2 ** 34);
    }
  }
  const length = Math.hypot(...vector);
  // Clients that ask for base64 get 32-bit floats, and all others must get the same.
  return vector.map((value) => Math.fround(value / length));
}
