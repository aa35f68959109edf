// The thread that listens for the children of a test file. `spawn` needs a port at once, which only another thread can give,
// and `execSync` blocks the main one. It is JavaScript because a worker has no compiler.
const { createServer } = require('node:http');
const net = require('node:net');
const { workerData } = require('node:worker_threads');

const { state, token, channel, slots, modes } = workerData;

// Requests that a run answers go on to the main thread's server, once that listens.
const mainPort = new Promise((resolve) => channel.once('message', resolve));
const relay = net.createServer({ noDelay: true }, async (client) => {
  client.on('error', () => {});
  const main = net.connect({ port: await mainPort, host: '127.0.0.1', noDelay: true });
  main.on('error', () => client.destroy());
  client.on('close', () => main.destroy());
  client.pipe(main).pipe(client);
});

// All others are reported here. With the kind `ask`, a guard wants to know whether it may send one.
const reports = createServer((request, response) => {
  const [, given, kind, run, ...rest] = request.url.replace(/\?.*/s, '').split('/');
  const mode = Atomics.load(state, slots.mode);
  const isRefused = kind !== 'ask' || mode === modes.offline;
  const path = `/${rest.slice(rest[0] === 'to' ? 2 : 0).join('/')}`;
  if (given === token && (isRefused || mode === modes.live)) channel.postMessage({ kind, run, path });
  const error = { type: 'invalid_request_error', message: 'agent-matchers refused a model request' };
  response.writeHead(isRefused ? 400 : 200, { 'content-type': 'application/json', connection: 'close' });
  response.end(JSON.stringify(isRefused ? { type: 'error', error } : {}));
});

relay.listen(0, '127.0.0.1', () =>
  reports.listen(0, '127.0.0.1', () => {
    Atomics.store(state, slots.relayPort, relay.address().port);
    Atomics.store(state, slots.reportPort, reports.address().port);
    Atomics.notify(state, slots.reportPort);
  }),
);
