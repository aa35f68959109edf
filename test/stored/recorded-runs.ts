// The runs that wrote the cassettes in test/fixtures/3eb6aca. Each gets a provider's URL and key, and a cassette.

import { createOpenAI } from '@ai-sdk/openai';
import { converse, run, trials } from 'agent-matchers';
import { embed, generateObject, jsonSchema, ToolLoopAgent, tool } from 'ai';
import { expect } from 'vitest';
import { z } from 'zod';
import { CHATS, loop } from '../loops/clients.ts';
import { sdkModels } from '../support/providers.ts';

const LOGIN = {
  api_key: 'made-up-key-1234',
  password: 'made-up-password-1234',
  token: 'made-up-token-12345678',
  db: 'postgres://ada:pw@db/shop',
  code: 'connect({ apiKey: settings.key })',
};

const clerk = (model, output = 'Found.') =>
  new ToolLoopAgent({
    id: 'clerk',
    model,
    tools: { look: tool({ inputSchema: jsonSchema({ type: 'object' }), execute: () => output }) },
  });

const streamed = (provider) => (url, key, cassette) =>
  run(clerk(sdkModels[provider](url, key)), 'Go', { cassette, mode: 'stream' });

const masked =
  (prompt, output, redact, provider = 'openai chat') =>
  (url, key, cassette) =>
    run(clerk(sdkModels[provider](url, key), output), prompt.replace('KEY', key), {
      cassette: { ...cassette, tools: true, redact },
    });

const looping = (url) => (prompt) =>
  loop(CHATS.Anthropic(url, true), { instructions: 'You look things up.', tools: { look: () => 'Found.' } }, prompt);

export const RECORDED_RUNS = {
  chat: streamed('openai chat'),
  responses: streamed('openai responses'),
  anthropic: streamed('anthropic'),
  gemini: streamed('google'),
  'masked-pattern': masked('Refund ACC-1234', { note: 'SSN:\n123-45-6789' }, [/ACC-\d+/, /\b\d{3}-\d{2}-\d{4}\b/]),
  'masked-key': masked('I am 123-45-6789', { ssn: '123-45-6789', text: 'Got {"ssn":"987-65-4321"}' }, ['ssn']),
  'masked-credential': masked('Use KEY', { access_token: 'token-123456789' }, undefined, 'anthropic'),
  // These hold values that are masked today, beside values that were masked then.
  'plain-password': (url, key, cassette) =>
    run(clerk(sdkModels.anthropic(url, key), LOGIN), `Use ${LOGIN.api_key} and ${LOGIN.password}`, { cassette }),
  'plain-path-token': (url, key, cassette) =>
    run(clerk(sdkModels['openai chat'](`${url}/made-up-token-4f9a7c`, key), LOGIN), 'Go', { cassette }),
  async 'plain-judge'(url, key, cassette) {
    const model = sdkModels['openai chat'](url, key);
    const result = await run(clerk(model, LOGIN), 'Go', { script: { clerk: [{ tool: 'look' }, 'Done.'] } });
    await expect(result).toSatisfyRubric('Looks it up', { model, cassette });
    return result;
  },
  'tool-values': masked('Go', { at: new Date(0), bytes: Buffer.from('hi'), link: new URL('http://localhost/a') }),
  'unnamed-loop': (url, _key, cassette) => run(looping(url), 'Go', { cassette }),
  'named-loop': (url, _key, cassette) => run(looping(url), 'Go', { cassette, agents: { clerk: 'look things up' } }),
  object: (url, key, cassette) =>
    run(
      async (prompt) => {
        const schema = z.object({ text: z.string() });
        await embed({ model: createOpenAI({ baseURL: `${url}/v1`, apiKey: key }).embedding('small'), value: prompt });
        return (await generateObject({ model: sdkModels['openai chat'](url, key), schema, prompt })).object.text;
      },
      'As JSON',
      { cassette },
    ),
  conversation: (url, key, cassette) => converse(clerk(sdkModels.anthropic(url, key)), ['Hi', 'Go on'], { cassette }),
  async trials(url, key, cassette) {
    const runs = [];
    await trials(async () => void runs.push(await streamed('openai chat')(url, key, cassette)), { count: 2 });
    return runs.at(-1);
  },
};
