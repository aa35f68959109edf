import type { ModelRequest } from '../session/replayer.ts';
import { modelCallIn, type Scope } from '../session/scope.ts';
import { uncountedRequest } from '../trace/gap-causes.ts';
import { tierIn, tokensFrom } from '../trace/tokens.ts';
import type { Tokens } from '../trace/types.ts';
import { at, jsonIn } from '../trace/values.ts';
import { providerAt } from './attempt.ts';
import { BEDROCK } from './formats/bedrock.ts';
import { textAt } from './formats/format.ts';
import { ollama } from './formats/ollama.ts';
import { BEDROCK_EMBEDDINGS, modelOf } from './request.ts';

/** Requests that cost nothing: counting tokens, moderation, and keeping files, conversations and Ollama's models. */
const FREE_PATH =
  /(count[_-]?|compute|input_)tokens$|\/(moderations|cancel|files|uploads(\/.+)?|conversations(\/.+)?|threads(\/[^/]+\/messages)?|assistants|api\/(show|pull|push|create|copy))$/i;
/** Requests whose price is that of their text tokens alone. */
const TOKEN_PATH =
  /[/:](embed|embeddings|embedding-model|embedContent|batchEmbedContents|responses\/compact|model\/.*embed.*\/invoke)$/;
/** Requests that cannot be a language model's own, although they are made within it, as by its middleware. */
const MEDIA_PATH = /\/(images|audio)\/\w+$|\/(rerank|(image|video|speech|transcription|reranking)-model)$/;
/** Where the APIs for embeddings and compaction report their input. */
const PROMPT_COUNTS = [
  'usage.input_tokens',
  'usage.prompt_tokens',
  'usage.total_tokens',
  'usage.tokens',
  'usageMetadata.promptTokenCount',
  'meta.billed_units.input_tokens',
  'prompt_eval_count',
  'inputTextTokenCount',
  'inputTokenCount',
];

/**
 * Notes a provider's request that is no step. If it may cost anything, gives a function that reads that from its
 * response. A cost that has not been read when the run ends is a gap.
 */
export function expectCharge(scope: Scope, request: ModelRequest): ((response: Response) => Promise<void>) | undefined {
  const { session, call, parent, frame } = scope;
  const path = request.url.pathname;
  const step = modelCallIn(scope)?.step;
  const isStepsOwn = step && !TOKEN_PATH.test(path) && !MEDIA_PATH.test(path);
  if (session.replies || request.method !== 'POST' || FREE_PATH.test(path) || isStepsOwn) return undefined;

  const tool = frame ? undefined : call;
  let isCounted = false;
  // A path may hold a key, but not in its last part.
  const gap = uncountedRequest(path.slice(path.lastIndexOf('/')));
  session.onSeal('read', () => isCounted || session.recorder.noteGap(gap, step?.span ?? tool?.span));
  return async (response) => {
    isCounted = !response.ok;
    // A test's own mock of `fetch` may give something that only resembles a response.
    if (isCounted || !TOKEN_PATH.test(path) || !response.clone) return;
    const reply = jsonIn(
      await response
        .clone()
        .text()
        .catch(() => ''),
    );
    const tokens = tokensIn(reply);
    if (!tokens) return;
    isCounted = true;
    const agent = step?.activation.agent ?? tool?.agent ?? (parent || frame ? null : undefined);
    const [asked, served] = [modelOf(request), textAt(reply, 'model') || undefined];
    session.recorder.noteCharge({
      agent,
      tokens,
      asked,
      served,
      provider: providerOf(request.url),
      tier: tierIn(reply),
    });
  };
}

/** Bedrock and Ollama show in a path, at any address. */
function providerOf(url: URL): string | undefined {
  if (BEDROCK_EMBEDDINGS.test(url.pathname)) return providerAt(url, BEDROCK.provider) ?? BEDROCK.provider;
  return /\/api\/embed(dings)?$/.test(url.pathname) ? ollama.provider : providerAt(url);
}

function tokensIn(reply: unknown): Tokens | undefined {
  const prompt = PROMPT_COUNTS.map((path) => at(reply, path)).find((count) => typeof count === 'number');
  return tokensFrom(prompt, at(reply, 'usage.output_tokens') ?? 0, undefined, at(reply, 'usage'));
}
