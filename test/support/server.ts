import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A loopback server for one test. `reply` gets each request, and returns a JSON body unless it answers by itself. */
export async function serve(reply = () => ({})) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const seen = {
      url: request.url,
      headers: request.headers,
      raw,
      body: raw.startsWith('{') ? JSON.parse(raw) : undefined,
    };
    requests.push(seen);
    const body = await reply(seen, response);
    if (!response.headersSent)
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
