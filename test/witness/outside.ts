// A server and a queue that are there before any run, so that what they start has no async context.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll } from 'vitest';

const jobs = [];
const timer = setInterval(() => jobs.shift()?.(), 1);

const handlers = [];
const server = createServer((request, response) => {
  handlers[Number(request.url.slice(1))]();
  response.end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');

afterAll(() => {
  clearInterval(timer);
  server.close();
});

const starting = (schedule) => (job) =>
  new Promise((resolve, reject) => schedule(() => (async () => job())().then(resolve, reject), reject));

export const OUTSIDE = {
  'a queue': starting((start) => jobs.push(start)),
  'a server': starting((start, reject) =>
    fetch(`http://127.0.0.1:${server.address().port}/${handlers.push(start) - 1}`).catch(reject),
  ),
};
