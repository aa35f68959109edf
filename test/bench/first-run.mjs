// Prints how long an app's own imports take, and then how long we take to load and make a first run of its function.
const start = performance.now();
const { createOpenAI } = await import('@ai-sdk/openai');
const { generateText } = await import('ai');
await import('zod');
const imported = performance.now();

const { run } = await import('agent-matchers');
await import('agent-matchers/matchers');
const model = createOpenAI({ apiKey: 'none', baseURL: 'http://127.0.0.1:9' })('gpt-5');
const TEAMS = {
  function: [async (prompt) => (await generateText({ model, prompt })).text, { script: { agent: ['Done.'] } }],
  plain: [{ invoke: async () => 'Done.' }],
};
const [team, options] = TEAMS[process.argv[2]];
const { text } = await run(team, 'Go', options);
const finished = performance.now();
if (text !== 'Done.') throw new Error(`The run answered ${text}`);
process.stdout.write(JSON.stringify({ app: imported - start, ours: finished - imported }));
