import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { errorOf } from './messages.ts';

test('tests reach the loopback hosts that the set-up lists, and no other', async () => {
  const server = createServer((_request, response) => response.end('here')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { port } = server.address();

  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe('here');
  // Unlisted, yet still this machine, so a broken guard would send nothing anywhere.
  const error = await errorOf(fetch(`http://127.0.0.2:${port}`));
  expect(error.cause.message).toBe('Tests may only reach loopback, not 127.0.0.2');
});
