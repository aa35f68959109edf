import type { WireEvent } from '../../session/replayer.ts';
import { tierIn } from '../../trace/tokens.ts';
import { AWS_EVENTS_TYPE } from '../bedrock/event-stream.ts';
import { anthropic } from './anthropic.ts';
import type { Format } from './format.ts';

const ERRORS: Record<number, string> = {
  401: 'UnrecognizedClientException',
  403: 'AccessDeniedException',
  404: 'ResourceNotFoundException',
  408: 'ModelTimeoutException',
  424: 'ModelErrorException',
  429: 'ThrottlingException',
  503: 'ServiceUnavailableException',
};

/** What Bedrock's formats have in common. */
export const BEDROCK: Pick<Format, 'provider' | 'streamType' | 'error'> = {
  provider: 'amazon-bedrock',
  streamType: AWS_EVENTS_TYPE,
  error: (status, message) => ({
    __type: ERRORS[status] ?? (status >= 500 ? 'InternalServerException' : 'ValidationException'),
    message,
  }),
};

/** Optimised latency has rates of its own, as a service tier does. */
export function bedrockTier(serviceTier: unknown, latency: unknown): string | undefined {
  return tierIn({ serviceTier, speed: latency });
}

/** Anthropic Messages, as the body of Bedrock's InvokeModel. */
export const anthropicOnBedrock: Format = {
  ...anthropic,
  ...BEDROCK,
  matches: (path, body) => /\/invoke(-with-response-stream)?$/.test(path) && 'anthropic_version' in body,

  readRequest(body, path, headers) {
    const setting = (name: string): unknown => headers?.get(`x-amzn-bedrock-${name}`);
    return {
      ...anthropic.readRequest(body, path),
      isStream: path.endsWith('-stream'),
      tier: bedrockTier(setting('service-tier'), setting('performanceconfig-latency')),
      billedFeatures: setting('guardrailidentifier') ? ['guardrail'] : [],
    };
  },

  events(reply) {
    const asChunks = (events: WireEvent[]): WireEvent[] => events.map(({ data }) => ({ event: 'chunk', data }));
    const [content, ending] = anthropic.events(reply);
    return [asChunks(content), asChunks(ending)];
  },

  readReply(payloads) {
    // The tier in Anthropic's `usage` is not the one that Bedrock charges by.
    const reply = { ...anthropic.readReply(payloads), tier: undefined };
    const isFiltered = payloads.some((payload) => payload['amazon-bedrock-guardrailAction'] === 'INTERVENED');
    return isFiltered ? { ...reply, cutOff: 'content_filter' } : reply;
  },
};
