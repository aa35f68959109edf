import type { Worker } from 'node:worker_threads';
import { shared } from '../support/shared.ts';
import { uuid } from '../support/uuid.ts';
import { PREFIX } from './placeholder-keys.ts';

// A program that is not Node.js loads no guard. So an offline run points the providers' usual variables at a server that
// refuses each request and lists it as the guard would.

const BASE_URLS = [
  'OPENAI_BASE_URL',
  'OPENAI_API_BASE',
  'ANTHROPIC_BASE_URL',
  'GOOGLE_GEMINI_BASE_URL',
  'GROQ_BASE_URL',
  'AWS_ENDPOINT_URL_BEDROCK_RUNTIME',
  'ANTHROPIC_BEDROCK_BASE_URL',
  'OLLAMA_HOST',
];
const KEYS = /^(OPENAI|ANTHROPIC|GEMINI|GROQ|OPENROUTER|MISTRAL|DEEPSEEK|XAI|AI_GATEWAY)_(API_KEY|AUTH_TOKEN)$/;

/** It has a thread of its own, since `execSync` blocks ours. */
const SERVER = `
const { port, prefix, requestsFile } = require('node:worker_threads').workerData;
const server = require('node:http').createServer((request, response) => {
  const [, given, run, ...rest] = request.url.replace(/\\?.*/s, '').split('/');
  const path = '/' + rest.join('/');
  if (given === prefix) require('node:fs').appendFileSync(requestsFile, JSON.stringify({ run, path }) + '\\n');
  const error = { type: 'invalid_request_error', message: 'agent-matchers refused a model request' };
  response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));
});
server.listen(0, '127.0.0.1', () => {
  Atomics.store(port, 0, server.address().port);
  Atomics.notify(port, 0);
});`;

const state = shared('refusing-server', (): { url?: string; worker?: Worker } => ({}));

/** A child's variables without real keys, so that a program which ignores the base URLs fails too. */
export function withoutProviders(env: NodeJS.ProcessEnv, run: string, requestsFile: string): NodeJS.ProcessEnv {
  state.url ??= start(requestsFile);
  const keys = Object.keys(env).flatMap((name) => (KEYS.test(name) && env[name] ? [[name, PREFIX + name]] : []));
  // With this key Bedrock's clients look for no credentials, and the child's other AWS clients still find theirs.
  keys.push(['AWS_BEARER_TOKEN_BEDROCK', `${PREFIX}AWS_BEARER_TOKEN_BEDROCK`]);
  return { ...env, ...Object.fromEntries([...keys, ...BASE_URLS.map((name) => [name, `${state.url}/${run}`])]) };
}

export function stopRefusingServer(): void {
  state.worker?.terminate();
  state.url = undefined;
}

function start(requestsFile: string): string {
  const [port, prefix] = [new Int32Array(new SharedArrayBuffer(4)), uuid()];
  state.worker = new (process.getBuiltinModule('node:worker_threads').Worker)(SERVER, {
    eval: true,
    execArgv: [],
    env: {},
    workerData: { port, prefix, requestsFile },
  });
  state.worker.on('error', () => {}).unref();
  Atomics.wait(port, 0, 0, 10_000);
  return `http://127.0.0.1:${port[0]}/${prefix}`;
}
