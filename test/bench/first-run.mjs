// Prints how long an app's own imports take, and then how long its first call takes: through us, loading included, or bare.
const start = performance.now();
const { createOpenAI } = await import('@ai-sdk/openai');
const { generateText } = await import('ai');
await import('zod');
const imported = performance.now();

const askWith = (fetch) => async (prompt) => {
  const model = createOpenAI({ apiKey: 'none', baseURL: 'http://127.0.0.1:9', fetch })('gpt-5');
  return (await generateText({ model, prompt })).text;
};

async function traced(team, options) {
  const { run } = await import('agent-matchers');
  await import('agent-matchers/matchers');
  return (await run(team, 'Go', options)).text;
}

const content = [{ type: 'output_text', text: 'Done.', annotations: [] }];
const REPLY = { created_at: 0, output: [{ type: 'message', role: 'assistant', id: 'msg_1', content }] };
const CALLS = {
  function: () => traced(askWith(), { script: { agent: ['Done.'] } }),
  plain: () => traced({ invoke: async () => 'Done.' }),
  bare: () => askWith(async () => Response.json(REPLY))('Go'),
};
const text = await CALLS[process.argv[2]]();
const finished = performance.now();
if (text !== 'Done.') throw new Error(`The call answered ${text}`);
process.stdout.write(JSON.stringify({ app: imported - start, call: finished - imported }));
