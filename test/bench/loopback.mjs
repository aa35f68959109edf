import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createOpenAI } from '@ai-sdk/openai';
import { ANSWER, sdkLoop } from './loops.mjs';

const COMPLETION = JSON.stringify({
  id: 'r1',
  choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
});

/** A team of one step whose provider answers at once over loopback, and a path for its cassette. */
export async function loopbackTeam() {
  let requests = 0;
  const server = createServer((request, response) => {
    requests++;
    request.resume().on('end', () => response.writeHead(200, { 'content-type': 'application/json' }).end(COMPLETION));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const provider = createOpenAI({ baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: 'none' });
  const { team } = await sdkLoop(1, provider.chat('gpt-4.1'));
  const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
  const path = join(folder, 'run.json');
  const close = () => {
    server.closeAllConnections();
    server.close();
    rmSync(folder, { recursive: true });
  };
  return { team, path, requests: () => requests, close };
}
