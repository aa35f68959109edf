// Each client is loaded and built within its run. Asking for credentials fails the test.
const NOWHERE = 'http://127.0.0.1:9';
const forbidden = () => Promise.reject(new Error('Credentials were looked for'));

const TEAMS = {
  async '@anthropic-ai/bedrock-sdk'({ AnthropicBedrock }) {
    const client = new AnthropicBedrock({ baseURL: NOWHERE, providerChainResolver: forbidden });
    return client.messages
      .stream({ model: 'm', max_tokens: 9, messages: [{ role: 'user', content: 'Go' }] })
      .finalText();
  },
  async '@aws-sdk/client-bedrock-runtime'({ BedrockRuntime }) {
    const client = new BedrockRuntime({ endpoint: NOWHERE, credentials: forbidden });
    const input = { modelId: 'm', messages: [{ role: 'user', content: [{ text: 'Go' }] }] };
    let { text } = (await client.converse(input)).output.message.content[0];
    for await (const event of (await client.converseStream(input)).stream)
      text += event.contentBlockDelta?.delta.text ?? '';
    return text;
  },
};

module.exports = ({ test, expect }, run, load) => {
  const scripts = [['Hi.'], [{ error: { status: 429 } }, 'Hi', '.']];
  for (const [index, [name, team]] of Object.entries(TEAMS).entries())
    test(name, async () => {
      const result = await run(async () => team(await load(name)), 'Go', { script: { agent: scripts[index] } });
      expect(result.text).toBe('Hi.');
    }, 60_000);
};
