import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { toResponse } from '../../src/http/body.ts';
import { anthropic } from '../../src/http/formats/anthropic.ts';
import { anthropicOnBedrock } from '../../src/http/formats/bedrock.ts';
import { chat } from '../../src/http/formats/chat.ts';
import { converse } from '../../src/http/formats/converse.ts';
import { gemini } from '../../src/http/formats/gemini.ts';
import { ollama } from '../../src/http/formats/ollama.ts';
import { responses } from '../../src/http/formats/responses.ts';
import { serve } from './server.ts';

const FORMATS = [chat, responses, anthropic, gemini, converse, anthropicOnBedrock, ollama];

export const sse = (events) =>
  events
    .map(({ event, data, text }) => `${event ? `event: ${event}\n` : ''}data: ${text ?? JSON.stringify(data)}\n\n`)
    .join('');

/**
 * A provider on loopback. `brain` gets { instructions, input, results, count }, and returns text or a list of
 * { tool, input }. Like the real Gemini and older Ollama, it gives calls no ids there.
 */
export async function modelServer(brain) {
  let count = 0;
  return serve(async ({ url, body }, response) => {
    const [path] = url.split('?');
    const format = FORMATS.find((other) => other.matches(path, body, 'ollama'));
    const { messages, isStream } = format.readRequest(body, path);
    const textOf = (role) => messages.findLast((message) => message.role === role)?.content ?? '';
    const results = messages.filter(({ role }) => role === 'tool').length;
    const said = await brain({ instructions: textOf('system'), input: textOf('user'), results, count: ++count });
    const calls = (typeof said === 'string' ? [] : [said].flat()).map(({ tool, input }, index) => ({
      id: format === gemini || format === ollama ? undefined : `call_${tool}_${results}_${index}`,
      name: tool,
      json: JSON.stringify(input ?? {}),
    }));
    const reply = {
      id: `r${results}`,
      model: 'm',
      text: calls.length > 0 ? '' : said,
      calls,
      tokens: { prompt: 10, completion: 5, total: 15 },
    };
    if (!isStream) return format.body(reply);
    const [contentType, events] = [format.streamType ?? 'text/event-stream', format.events(reply).flat()];
    const bytes = await toResponse({ status: 200, contentType, events }).arrayBuffer();
    response.writeHead(200, { 'content-type': contentType }).end(Buffer.from(bytes));
  });
}

/** A path for a cassette, in a folder that does not exist yet. */
export function cassettePath() {
  const folder = mkdtempSync(join(tmpdir(), 'cassettes-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'new', 'run.json');
}
