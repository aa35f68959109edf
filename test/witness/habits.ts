// What compatible servers, such as vLLM, Ollama, OpenRouter and DeepSeek, do to OpenAI's Chat Completions.
// A habit changes a reply's `body`, or the `chunks` of its stream. `isBroken` says that its last reply is not whole,
// and `usd` is what each reply costs where that is not the price of gpt-4.1.
import { FORMATS } from './formats.ts';

const isAnswer = ({ choices: [{ message }] }) => !message.tool_calls;
const withChoice = (body, fields) => ({ ...body, choices: [{ ...body.choices[0], ...fields }] });
const withMessage = (body, fields) => withChoice(body, { message: { ...body.choices[0].message, ...fields } });
const endingIn = (finish_reason) => (body) => (isAnswer(body) ? withChoice(body, { finish_reason }) : body);
const thirds = (text) => [0, 1, 2].map((part) => text.slice((part * text.length) / 3, ((part + 1) * text.length) / 3));

/** A call as a head with its id and name, and then its arguments in three pieces. */
const inPieces = ({ id, type, function: { name, arguments: json } }, index) => [
  { index, id, type, function: { name, arguments: '' } },
  ...thirds(json).map((piece) => ({ index, function: { arguments: piece } })),
];

/** The chunks of a stream. `piecesOf` splits the list of calls. */
function chunksOf(
  { choices: [{ message, finish_reason }], usage, ...head },
  piecesOf = (calls) => calls.flatMap(inPieces),
) {
  const { tool_calls: calls = [], ...said } = message;
  const chunk = (delta, reason = null) => ({
    ...head,
    object: 'chat.completion.chunk',
    choices: [{ index: 0, delta, finish_reason: reason }],
  });
  const pieces = piecesOf(calls).map((piece) => chunk({ tool_calls: [piece] }));
  return [chunk(said), ...pieces, chunk({}, finish_reason), { ...chunk({}), choices: [], usage }, '[DONE]'];
}

const splitting = (piecesOf) => ({ chunks: (body) => chunksOf(body, piecesOf) });
const eachPiece = (change) =>
  splitting((calls) => calls.flatMap((call, index) => inPieces(call, index).map((piece) => change(piece, call))));

export const HABITS = {
  none: {},
  'pieces without an index': eachPiece(({ index: _, ...piece }) => piece),
  'whole calls without an index': splitting((calls) => calls),
  'index 0 for every call': eachPiece((piece) => ({ ...piece, index: 0 })),
  'the id and the name in every piece': eachPiece((piece, { id, function: { name } }) => ({
    ...piece,
    id,
    function: { ...piece.function, name },
  })),
  'empty ids and names in later pieces': eachPiece((piece) => ({
    id: '',
    ...piece,
    function: { name: '', ...piece.function },
  })),
  'pieces of two calls in turn': splitting((calls) =>
    [0, 1, 2, 3].flatMap((part) => calls.map((call, index) => inPieces(call, index)[part])),
  ),
  'pieces that repeat all earlier arguments': splitting((calls) =>
    calls.flatMap((call, index) => {
      let soFar = '';
      return inPieces(call, index).map((piece) => {
        soFar += piece.function.arguments;
        return { ...piece, function: { ...piece.function, arguments: soFar } };
      });
    }),
  ),
  'arguments as an object': {
    ...splitting((calls) => calls.map((call, index) => ({ ...call, index }))),
    body: (body) =>
      withMessage(body, {
        tool_calls: body.choices[0].message.tool_calls?.map((call) => ({
          ...call,
          function: { ...call.function, arguments: JSON.parse(call.function.arguments) },
        })),
      }),
  },
  'content as a list of parts': {
    body: (body) =>
      isAnswer(body) ? withMessage(body, { content: [{ type: 'text', text: body.choices[0].message.content }] }) : body,
  },
  'reasoning beside the content': { body: (body) => withMessage(body, { reasoning_content: 'Let me think.' }) },
  'usage inside the choice': {
    chunks: (body) =>
      chunksOf(body).flatMap((chunk) =>
        chunk.usage ? [] : chunk.choices?.[0].finish_reason ? withChoice(chunk, { usage: body.usage }) : chunk,
      ),
  },
  'the usage so far in every chunk': {
    chunks: (body) =>
      chunksOf(body).map((chunk) =>
        chunk.choices?.length
          ? { ...chunk, usage: { prompt_tokens: 100, completion_tokens: 1, total_tokens: 101 } }
          : chunk,
      ),
  },
  'the message so far beside each delta': {
    chunks: (body) =>
      chunksOf(body).map((chunk) =>
        chunk.choices?.length && isAnswer(body) ? withChoice(chunk, { message: body.choices[0].message }) : chunk,
      ),
  },
  'stop after calls': { body: (body) => withChoice(body, { finish_reason: 'stop' }) },
  'eos as the finish reason': { body: endingIn('eos') },
  'the finish reason twice': {
    chunks: (body) => chunksOf(body).flatMap((chunk) => (chunk.choices?.[0]?.finish_reason ? [chunk, chunk] : chunk)),
  },
  'an end mark and no finish reason': { chunks: (body) => chunksOf(endingIn(null)(body)) },
  'a finish reason and no end mark': { chunks: (body) => chunksOf(body).slice(0, -1) },
  'neither a finish reason nor an end mark': {
    isBroken: true,
    chunks: (body) => (isAnswer(body) ? chunksOf(endingIn(null)(body)).slice(0, -1) : chunksOf(body)),
  },
  'insufficient_system_resource as the finish reason': {
    isBroken: true,
    body: endingIn('insufficient_system_resource'),
  },
  'abort as the finish reason': { isBroken: true, body: endingIn('abort') },
  'a refusal': {
    isBroken: true,
    body: (body) => (isAnswer(body) ? withMessage(body, { content: null, refusal: 'No.' }) : body),
  },
  // gpt-5 has $1.25 for input, $0.125 for cached input and $10 for output, by the million.
  'another model answers': {
    body: (body) => ({ ...body, model: 'gpt-5' }),
    usd: (60 * 1.25 + 40 * 0.125 + 30 * 10) / 1e6,
  },
  'a first chunk with no model and no choice': {
    chunks: (body) => [{ id: '', created: 0, model: '', choices: [] }, ...chunksOf({ ...body, model: 'gpt-5' })],
    usd: (60 * 1.25 + 40 * 0.125 + 30 * 10) / 1e6,
  },
  'the priority tier': {
    body: (body) => ({ ...body, service_tier: 'priority' }),
    usd: (60 * 3.5 + 40 * 0.875 + 30 * 14) / 1e6,
  },
};

/** What a reply of gpt-4.1 costs: $2 for input, $0.50 for cached input and $8 for output, by the million. */
export const USUAL_USD = (60 * 2 + 40 * 0.5 + 30 * 8) / 1e6;

/** Chat Completions, as a server with this habit speaks it. */
export function formatWith({ body: change = (body) => body, chunks = chunksOf }) {
  const body = (reply) => change(FORMATS.chat.body(reply));
  return { ...FORMATS.chat, body, events: (reply) => chunks(body(reply)).map((data) => ({ data })) };
}
