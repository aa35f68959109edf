// Bedrock's own clients, with dummy credentials.
import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from '@aws-sdk/client-bedrock-runtime';
import { NodeHttpHandler } from '@smithy/node-http-handler';

export const HAIKU = 'us.anthropic.claude-haiku-4-5-20251001-v1:0';
export const credentials = {
  accessKeyId: 'AKIDDUMMY0123456789X',
  secretAccessKey: 'dummy0secret1access2key3',
  sessionToken: 'dummy0session1token2abcdef',
};

export const overHttp1 = () => ({ requestHandler: new NodeHttpHandler() });
export const awsAt = (endpoint, rest) =>
  new BedrockRuntimeClient({ endpoint, region: 'us-west-2', credentials: { ...credentials }, ...rest });
export const anthropicBedrockAt = (baseURL, rest) =>
  new AnthropicBedrock({
    baseURL,
    awsAccessKey: credentials.accessKeyId,
    awsSecretKey: credentials.secretAccessKey,
    awsSessionToken: credentials.sessionToken,
    ...rest,
  });

/** The content blocks of one reply. */
export async function converseWith(client, isStream, rest) {
  const input = { modelId: HAIKU, messages: [{ role: 'user', content: [{ text: 'Go' }] }], ...rest };
  if (!isStream) return (await client.send(new ConverseCommand(input))).output.message.content;
  const blocks = [];
  for await (const event of (await client.send(new ConverseStreamCommand(input))).stream) {
    const { contentBlockIndex: index, start, delta } = event.contentBlockStart ?? event.contentBlockDelta ?? {};
    if (start?.toolUse) blocks[index] = { use: start.toolUse, json: '' };
    if (delta?.toolUse) blocks[index].json += delta.toolUse.input;
    if (delta?.text !== undefined) blocks[index] = { text: (blocks[index]?.text ?? '') + delta.text };
  }
  return blocks.flatMap(({ use, json, text }) => (use ? { toolUse: { ...use, input: JSON.parse(json) } } : { text }));
}
