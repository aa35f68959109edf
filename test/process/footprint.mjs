// Uses the built package in several ways, and prints what has changed in the process by the end of each.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import Module, { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import '../support/offline.cjs';
import { watchProcess } from './snapshot.mjs';

const [folder, app, setUpEntry] = process.argv.slice(2);
const server = createServer((_request, response) => response.end('{"choices":[{"message":{"content":"Hi"}}]}'));
await once(server.listen(0, '127.0.0.1'), 'listening');
const body = '{"model":"m","messages":[]}';
const post = () => fetch(`http://127.0.0.1:${server.address().port}/v1/chat/completions`, { method: 'POST', body });
const script = { agent: ['Done.'] };
let run;
let changes;
/** What is patched only while a run goes on. */
let during = [];
const look = () => {
  during = changes();
  return 'Done.';
};

function hideAi() {
  const resolve = Module._resolveFilename;
  Module._resolveFilename = (name, ...rest) => resolve.call(Module, name === 'ai' ? 'not-installed' : name, ...rest);
}

const APPS = {
  async 'no framework'() {
    await (await post()).text();
    return {
      'a function': () => run(look, 'Go'),
      'a script': () => run(post, 'Go', { script }),
      'a failed request': () => run(() => post().then(look), 'Go', { script: { agent: [{ error: 'Down' }] } }),
      'a recording': () => run(post, 'Go', { cassette: { path: `${folder}/run.json`, record: 'all' } }),
      'a replay': () => run(post, 'Go', { cassette: `${folder}/run.json` }),
      'a process': () => run(() => execFileSync(process.execPath, ['-e', '']).length, 'Go'),
      'a worker': () => run(() => once(new Worker('', { eval: true }), 'exit'), 'Go'),
      'a ban': async () => (await import(`${folder}/index.mjs`)).forbidRealModels(),
      'the set-up entry': () => import(`${folder}/expect.mjs`),
    };
  },
  async frameworks() {
    const { generateText, wrapLanguageModel } = await import('ai');
    const { MockLanguageModelV3 } = await import('ai/test');
    const { agent } = await import('@deepagents/agent');
    const { Agent, setTracingDisabled } = await import('@openai/agents');
    const { createAgent } = await import('langchain');
    const { FakeListChatModel } = await import('@langchain/core/utils/testing');
    const [model, chat] = [new MockLanguageModelV3(), new FakeListChatModel({ responses: ['Hi'] })];
    const graph = createAgent({ name: 'agent', model: chat });
    // What the frameworks set up on their first use is not ours.
    setTracingDisabled(true);
    await graph.invoke({ messages: ['Go'] });
    const { run: runAgent } = await import('@openai/agents');
    await runAgent(new Agent({ name: 'first', model: {} }), 'Go').catch(() => {});
    const wrapped = wrapLanguageModel({ model, middleware: {} });
    const looking = { script: { agent: look } };
    return {
      'the AI SDK': () => run((prompt) => generateText({ model: wrapped, prompt }), 'Go', looking),
      '@deepagents/agent': () => run(agent({ name: 'agent', prompt: '', model }), 'Go', looking),
      'OpenAI Agents': () => run(new Agent({ name: 'agent' }), 'Go', looking),
      LangChain: () => run(graph, 'Go', looking),
    };
  },
  /** As with a bundled copy, or after `jest.resetModules()`, no cache shows that the app has the SDK. */
  async 'an AI SDK in no cache'(entry) {
    if (entry) await import(`${folder}/${entry}.mjs`);
    const { generateObject, jsonSchema } = await import('ai');
    const { MockLanguageModelV3 } = await import('ai/test');
    const { cache } = createRequire(import.meta.url);
    for (const file of Object.keys(cache)) delete cache[file];
    const options = { model: new MockLanguageModelV3(), schema: jsonSchema({ type: 'object' }) };
    const team = async (prompt) => (await generateObject({ ...options, prompt })).object;
    return { generateObject: () => run(team, 'Go', { script: { agent: [{ output: {} }] } }) };
  },
  'an AI SDK that is not installed'(entry) {
    hideAi();
    return APPS['an AI SDK in no cache'](entry);
  },
  'no framework installed'() {
    hideAi();
    return { 'a function': () => run(look, 'Go') };
  },
};

const uses = await APPS[app](setUpEntry);
changes = watchProcess();
({ run } = await import(`${folder}/index.mjs`));
const found = { import: { after: changes(), during } };
for (const [name, use] of Object.entries(uses)) {
  during = [];
  await use();
  await new Promise(setImmediate);
  found[name] = { after: changes(), during };
}
writeFileSync(`${folder}/${app}.json`, JSON.stringify(found));
process.exit();
