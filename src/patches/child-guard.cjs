// Patches `fetch`, `node:http` and `node:http2` in the worker threads and Node.js processes that a run starts, so that they reach no
// model from an offline run. http/children.ts passes the settings. It is JavaScript because such a child has no compiler.
const { appendFileSync, readFileSync } = require('node:fs');
const { Agent } = require('node:http');
const { getEnvironmentData } = require('node:worker_threads');

const settings = process.env.AGENT_MATCHERS_GUARD ?? getEnvironmentData('AGENT_MATCHERS_GUARD') ?? '{}';
const { modeFile, requestsFile, isOffline, run, ambiguous, paths, hosts, clients, exempt, pathToken } =
  JSON.parse(settings);

const test = (pattern, text) => new RegExp(pattern, 'i').test(text);

/** Whether a POST is a model's by its path, or by its JSON body where an app's own API may have that path too. */
function isForModel(path, body) {
  const [, fields] = ambiguous.find(([ending]) => test(ending, path)) ?? [];
  if (!fields || typeof body !== 'string' || !/^\{\s*"/.test(body)) return test(paths, path);
  const [asks, namesModel] = [fields, ['model']].map((keys) => keys.some((key) => body.includes(`"${key}"`)));
  return test(paths, path) ? asks || namesModel : asks && namesModel;
}

/** Reports a model request, and throws if the run that started this child, or one in progress, is offline. */
function check(method, host, path, headers, body) {
  const isProviders = !test(exempt, path) && (test(hosts, host) || test(clients, JSON.stringify(headers)));
  if (!isProviders && !(method.toUpperCase() === 'POST' && isForModel(path, body))) return;
  const masked = path.replace(new RegExp(pathToken, 'gi'), '[redacted]');
  let mode = 'idle';
  try {
    mode = readFileSync(modeFile, 'utf8');
    if (isOffline || mode !== 'idle') appendFileSync(requestsFile, `${JSON.stringify({ run, path: masked })}\n`);
  } catch {
    // The tests have ended, and this child has outlived them.
  }
  if (isOffline || mode === 'offline') throw new Error('agent-matchers refused a model request');
}

if (modeFile) {
  const { fetch } = globalThis;
  globalThis.fetch = async (input, init) => {
    const { host, pathname } = new URL(input.url ?? input);
    const headers = [...new Headers(init?.headers ?? input.headers)];
    try {
      check(init?.method ?? input.method ?? 'GET', host, pathname, headers, init?.body);
    } catch (error) {
      // A provider's client would retry an error that is thrown, for longer than a test may take.
      if (!test(clients, JSON.stringify(headers))) throw error;
      return Response.json({ error: { type: 'invalid_request_error', message: error.message } }, { status: 400 });
    }
    return fetch(input, init);
  };
  const http2 = require('node:http2');
  const { connect } = http2;
  http2.connect = (...args) => {
    const session = connect(...args);
    const { request } = session;
    session.request = (headers = {}, ...rest) => {
      check(headers[':method'] ?? 'GET', headers[':authority'] ?? '', headers[':path'] ?? '/', headers);
      return request.call(session, headers, ...rest);
    };
    return session;
  };
  const { addRequest } = Agent.prototype;
  Agent.prototype.addRequest = function (request, ...rest) {
    const head = [request.method, request.host, request.path.replace(/\?.*/s, ''), request.getHeaders()];
    if (!ambiguous.some(([ending]) => test(ending, head[2]))) check(...head);
    else
      for (const method of ['write', 'end'])
        request[method] = (...args) => {
          for (const own of ['write', 'end']) delete request[own];
          try {
            check(...head, String(args[0] ?? ''));
          } catch (error) {
            return request.destroy(error);
          }
          return request[method](...args);
        };
    return addRequest.call(this, request, ...rest);
  };
}
