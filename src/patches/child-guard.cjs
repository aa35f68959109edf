// Patches `fetch` and `node:http` in the worker threads and Node.js processes that a run starts, so that they reach no
// model from an offline run. http/children.ts passes the settings. It is JavaScript because such a child has no compiler.
const { appendFileSync, existsSync, readFileSync } = require('node:fs');
const { Agent } = require('node:http');
const { getEnvironmentData } = require('node:worker_threads');

const settings = process.env.AGENT_MATCHERS_GUARD ?? getEnvironmentData('AGENT_MATCHERS_GUARD') ?? '{}';
const { modeFile, requestsFile, cutOffFile, paths, hosts, clients, exempt } = JSON.parse(settings);

/** Reports a model request to the runs in progress, and throws if one of them is offline. */
function check(method, host, path, headers) {
  const test = (pattern, text) => new RegExp(pattern, 'i').test(text);
  const isProviders = !test(exempt, path) && (test(hosts, host) || test(clients, JSON.stringify(headers)));
  if (!isProviders && !(method.toUpperCase() === 'POST' && test(paths, path))) return;
  const refusal = new Error(`agent-matchers refused a model request to ${path}`);
  if (existsSync(cutOffFile)) throw refusal;
  let mode;
  try {
    mode = readFileSync(modeFile, 'utf8');
  } catch {
    // The tests have ended, and this child has outlived them.
    return;
  }
  if (mode !== 'idle') appendFileSync(requestsFile, `${path}\n`);
  if (mode === 'offline') throw refusal;
}

if (modeFile) {
  const { fetch } = globalThis;
  globalThis.fetch = async (input, init) => {
    const { host, pathname } = new URL(input.url ?? input);
    check(init?.method ?? input.method ?? 'GET', host, pathname, [...new Headers(init?.headers ?? input.headers)]);
    return fetch(input, init);
  };
  const { addRequest } = Agent.prototype;
  Agent.prototype.addRequest = function (request, ...rest) {
    check(request.method, request.host, request.path.replace(/\?.*/s, ''), request.getHeaders());
    return addRequest.call(this, request, ...rest);
  };
}
