import { requirePeer } from '../support/peer.ts';
import { UsageError } from '../support/usage-error.ts';
import { agentKey, misspelt } from '../trace/names.ts';
import { printName } from '../trace/text.ts';
import type { TokenParts } from '../trace/tokens.ts';
import type { Price, StepSpan, Tokens, Trace } from '../trace/types.ts';
import { defined } from '../trace/values.ts';

export const PRICE_LIST = '@pydantic/genai-prices';

interface PriceList {
  calcPrice(usage: object, model: string, options: object): { total_price: number; model: { id: string } } | null;
  findProvider(options: object): { id: string } | undefined;
}

/** What one step has cost, and the model that it was priced as. */
export interface StepCost {
  model: string;
  usd: number;
}

/** LangChain's names for providers, where the price list does not know them. */
const PROVIDER_IDS: Record<string, string> = {
  azure_openai: 'azure',
  googlegenerativeai: 'google',
  chat_bedrock_converse: 'aws',
};

let loaded: PriceList | undefined;

/** The price list, if its package is installed. */
export function priceList(): PriceList | undefined {
  loaded ??= requirePeer(PRICE_LIST);
  return loaded;
}

/** Gives `undefined` for a model without a price. The reply's own model wins, where it is another one with a known price. */
export function priceStep(step: StepSpan, tokens: TokenParts, { prices = {}, startedAt }: Trace): StepCost | undefined {
  const models = [step.model, step.servedModel].filter((model) => model !== undefined);
  const keys = Object.keys(prices);
  const priced = models.find((model) => keys.includes(model)) ?? models.find((model) => keyFor(model, keys));
  if (priced) return { model: priced, usd: atPrice(tokens, prices[keyFor(priced, keys) as string] as Price) };
  const listed = models.flatMap((model) => fromList(model, step.provider, tokens, new Date(startedAt)) ?? []);
  const [asked, served = asked] = listed;
  return asked?.id === served?.id ? asked : served;
}

/** The key of `prices` that means a model. Either may lack the other's `provider/`, and the key its date. */
function keyFor(model: string, keys: string[]): string | undefined {
  if (keys.includes(model)) return model;
  const bare = (id: string): string => id.slice(id.lastIndexOf('/') + 1);
  const ids = [model, model.replace(/[-@]\d{4}-?\d\d-?\d\d$/, '')];
  const [key, other] =
    ids
      .map((id) => keys.filter((given) => given === id || given === bare(id) || bare(given) === id))
      .find(({ length }) => length > 0) ?? [];
  if (other !== undefined)
    throw new UsageError(
      `prices: both ${printName(key as string)} and ${printName(other)} could mean ${printName(model)}. Add that exact key.`,
    );
  const typo =
    key === undefined &&
    keys.find(
      (given) => misspelt(bare(given), ids.map(bare), agentKey) || ids.some((id) => agentKey(given) === agentKey(id)),
    );
  if (typo)
    throw new UsageError(
      `prices: ${printName(typo)} is close to the model ${printName(model)}. Correct it, or price both.`,
    );
  return key;
}

function atPrice({ prompt, completion, cached = 0, cacheWrite = 0 }: Tokens, price: Price): number {
  const { input, output, cached: cachedRate = input, cacheWrite: cacheWriteRate = input } = price;
  const fresh = Math.max(prompt - cached - cacheWrite, 0);
  return (fresh * input + cached * cachedRate + cacheWrite * cacheWriteRate + completion * output) / 1e6;
}

function fromList(
  model: string,
  provider: string | undefined,
  tokens: TokenParts,
  timestamp: Date,
): (StepCost & { id: string }) | undefined {
  const list = priceList();
  if (!list) return undefined;
  const usage = defined({
    input_tokens: tokens.prompt,
    output_tokens: tokens.completion,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWrite,
    cache_write_1h_tokens: tokens.cacheWriteForHour,
    output_reasoning_tokens: tokens.reasoning,
    input_audio_tokens: tokens.promptAudio,
    output_audio_tokens: tokens.completionAudio,
    output_image_tokens: tokens.completionImage,
  });
  for (const [id, providerId] of listingsOf(model, provider, list)) {
    const found = list.calcPrice(usage, id, { providerId, timestamp });
    // The list has models without any rate, and prices them at nothing.
    if (found && found.total_price > 0) return { model, usd: found.total_price, id: found.model.id };
  }
  return undefined;
}

/** Where the list may have a model: at its provider, at the one before the slash of a gateway's id, or at its maker. */
function listingsOf(model: string, provider: string | undefined, list: PriceList): [id: string, provider?: string][] {
  const name = provider?.split('.')[0] ?? '';
  const query = URL.canParse(provider ?? '')
    ? { providerApiUrl: provider }
    : { providerId: PROVIDER_IDS[name] ?? name };
  const known = provider === undefined ? undefined : list.findProvider(query)?.id;
  const [, maker, rest] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
  const listings: [string, string?][] = known ? [[model, known]] : [];
  // OpenAI's client serves for many other providers.
  if (known && known !== 'openai') return listings;
  return [...listings, rest ? [rest, maker] : [model]];
}
