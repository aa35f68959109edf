import assert from 'node:assert/strict';
import { run } from 'agent-matchers';
import { figure, medians, ms, row, time } from '../sampling.mjs';

const tools = [{ type: 'function', function: { name: 'search' } }];

/** A loop on `fetch` alone, so that nearly all the time is ours. `sent` counts the bytes of its requests. */
function loopOf(steps) {
  const loop = { sent: 0 };
  const team = async (content) => {
    const messages = [{ role: 'user', content }];
    loop.sent = 0;
    for (;;) {
      const body = JSON.stringify({ model: 'gpt-5', messages, tools });
      loop.sent += body.length;
      const response = await fetch('http://127.0.0.1:9/v1/chat/completions', { method: 'POST', body });
      const [{ message }] = (await response.json()).choices;
      if (!message.tool_calls) return message.content;
      messages.push(message, {
        role: 'tool',
        tool_call_id: message.tool_calls[0].id,
        content: `Result ${messages.length}`,
      });
    }
  };
  const script = { agent: ({ step }) => (step < steps - 1 ? { tool: 'search', input: { q: step } } : 'Done.') };
  loop.sample = () => time(async () => assert.equal((await run(team, 'Go', { script })).toolCalls.length, steps - 1));
  return loop;
}

export async function measure() {
  const [small, large] = [loopOf(20), loopOf(200)];
  const took = await medians({ small: small.sample, large: large.sample }, { warmUp: 2, rounds: 5 });
  const shown = (duration, { sent }) => `${ms(duration)} for ${figure(sent / 1000)} kB`;
  const ratio = took.large / large.sent / (took.small / small.sent);
  return [
    row(
      'A hand-written loop of 200 steps, per byte sent',
      shown(took.large, large),
      `of 20: ${shown(took.small, small)}`,
      ratio,
      { most: 1.5 },
    ),
  ];
}
