import { ChatAnthropic } from '@langchain/anthropic';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { langChainAgent } from '../conformance/frameworks/langchain.ts';
import { errorOf } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
import { clients, KEY, search } from '../support/providers.ts';

const PNG = Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), Buffer.alloc(52, 7)]);
const PDF = Buffer.from('%PDF-1.4 An invoice.');
const asked = { type: 'tool-call', toolCallId: 'call_1', toolName: 'search', input: { q: 'otters' } };
const answer = {
  type: 'tool-result',
  toolCallId: 'call_1',
  toolName: 'search',
  output: { type: 'json', value: { fact: 'They float' } },
};
const history = [
  { role: 'user', content: 'Find otters' },
  { role: 'assistant', content: [{ type: 'text', text: 'Looking.' }, asked] },
  { role: 'tool', content: [answer] },
  { role: 'assistant', content: 'Found.' },
];
const saying = (...parts) => ({ role: 'user', content: [{ type: 'text', text: 'What is this?' }, ...parts] });

describe.each([
  ...clients,
  {
    name: 'ChatAnthropic',
    framework: langChainAgent,
    modelAt: (url) => new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey: KEY, anthropicApiUrl: url }),
  },
  {
    name: 'ChatGoogleGenerativeAI',
    framework: langChainAgent,
    modelAt: (url) => new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', apiKey: KEY, baseUrl: url }),
  },
])('$name', ({ name, framework, modelAt }) => {
  test('is sent a picture, a file and a history of calls', async () => {
    const { url, requests } = await modelServer(() => 'An otter.');
    const team = framework.build({ name: 'clerk', model: modelAt(url), tools: { search } });
    // Groq takes no documents.
    const files = name.startsWith('groq')
      ? []
      : [{ type: 'file', data: PDF, mediaType: 'application/pdf', filename: 'a.pdf' }];
    const prompt = [...history, saying({ type: 'image', image: new Uint8Array(PNG) }, ...files)];
    const results = [
      await run(team, prompt),
      await run(team, prompt, { script: { clerk: ({ input }) => input && 'An otter.' } }),
    ];
    const [{ raw }] = requests;
    for (const sent of [
      PNG.toString('base64'),
      'image/png',
      ...files.map(() => PDF.toString('base64')),
      'They float',
      'otters',
    ])
      expect(raw).toContain(sent);
    for (const result of results) {
      expect(result.outline()).toBe(
        `Run completed\n  attached [image/png, 60 bytes]${files.map(() => ', [application/pdf, 20 bytes]')}\n  clerk\n    "An otter."`,
      );
      expect(result).toHavePrompted('clerk', 'They float');
      expect(result).toUseOnlyTools([]);
      expect(result.steps[0].model).toMatch(/^(gpt-4.1|openai\/gpt-oss-20b|claude-sonnet-4-5|gemini-2.5-flash)$/);
    }
  });
});

test.each([PNG, new Uint8Array(PNG).buffer, PNG.toString('base64'), `data:image/png;base64,${PNG.toString('base64')}`])(
  'a function gets its messages as they are, and an outline labels picture %#',
  async (image) => {
    const result = await run(([{ content }]) => ({ echo: content[1].image }), [saying({ type: 'image', image })]);
    expect(result.output.echo).toBe(image);
    expect(result.outline()).toBe(
      'Run completed\n  attached [image/png, 60 bytes]\n  returned { echo: "[image/png, 60 bytes]" }',
    );
  },
);

test('a plain system gets the words as its task', async () => {
  const prompt = [saying({ type: 'image', image: new URL('https://pictures.example/otter.png') })];
  const result = await run({ invoke: ({ task, messages }) => `${task} ${messages[0].content.length}` }, prompt);
  expect(result.outline()).toBe('Run completed\n  attached [image/*, a link]\n  returned "What is this? 2"');
});

test.each([
  [
    [saying({ type: 'image_url', image_url: 'x' })],
    'prompt[0].content[1] must be a part of type text, reasoning, image, file, tool-call, tool-result',
  ],
  [
    [saying({ type: 'image', image: './otter.png' })],
    'prompt[0].content[1].image must be bytes, base64 or a URL, but it is "./otter.png".',
  ],
  [[saying({ type: 'file', data: PDF })], 'prompt[0].content[1].mediaType must be a string that is not empty'],
  [[saying(asked)], 'is of type "tool-call", which a message with the role "user" cannot hold.'],
  [history.slice(0, 2), 'prompt[1].content[1] is a tool call without a result.'],
  [[history[2]], 'prompt[0].content[0] is the result of "call_1", which is no open call before it.'],
  [
    [history[1], { role: 'tool', content: [{ ...answer, output: 'They float' }] }],
    "prompt[1].content[0].output must be { type: 'text' or 'json', value }",
  ],
  [[{ role: 'user', content: [] }], 'prompt[0].content must be a string or a list of parts'],
])('bad prompt %# names its fault', async (prompt, message) => {
  expect(await errorOf(run(aiSdk.build({ name: 'clerk' }), prompt))).toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(message),
  });
});
