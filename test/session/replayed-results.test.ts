// A recorded result must stand in for the tool's own: the trace holds the same, and the model is sent the same.
import { run as runAgent } from '@openai/agents';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { cassettePath } from '../support/model-server.ts';

const agentOf = (framework, execute) =>
  framework.build({
    name: 'clerk',
    brain: (results) => (results ? 'Done.' : { tool: 'look' }),
    tools: { look: { schema: z.object({}), execute } },
  });

/** What `work` gives while its tools are recorded, and then in a replay. */
async function liveAndReplayed(work) {
  const values = [];
  const team = async () => void values.push(await work());
  const cassette = { path: cassettePath(), tools: true };
  const live = await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
  expect((await run(team, 'Go', { cassette })).toolCalls).toEqual(live.toolCalls);
  return values;
}

/** What the app gets from the tool in a replay. */
async function replayed(execute) {
  const agent = agentOf(aiSdk, execute);
  return (await liveAndReplayed(() => agent.generate({ prompt: 'Go' })))[1].steps[0].content.at(-1);
}

class Money {
  cents = 150;
  toJSON() {
    return '1.50';
  }
}

class Id {
  #id = 'a7';
  toJSON() {
    return this.#id;
  }
}

test('binary data, dates, URLs and collections keep their class', async () => {
  const values = [
    Buffer.from('a'),
    Uint16Array.of(1),
    Uint8Array.of(1).buffer,
    new Date(0),
    new URL('https://a.example/'),
  ];
  const result = { values, map: new Map([['a', 1]]), set: new Set([1]), plain: { n: [1, null] } };
  expect((await replayed(() => result)).output).toStrictEqual(result);
});

test.each([
  ['within a Map or a Set', new Map([[new URL('https://a.example/'), new Set([Buffer.from('a')])]])],
  ["data that has a cassette's own marker", [{ $instance: 'web-1', value: Buffer.from('a') }, { $: 'undefined' }]],
  ['a list', ['a', ['b'], undefined]],
])('a result keeps its form: %s', async (_case, result) => {
  expect((await replayed(() => result)).output).toStrictEqual(result);
});

test('a value that JSON writes in its own way is sent as it was', async () => {
  const twice = new Money();
  const result = {
    instances: [twice, twice, new Id()],
    own: { n: 1, toJSON: () => ({ m: 2 }) },
    error: Object.assign(new Error('Broke'), { code: 7 }),
    withFunction: { n: 1, method() {} },
    withSymbol: { n: 1, tag: Symbol('a') },
    list: Object.assign([], { toJSON: () => 'none' }),
  };
  const agent = agentOf(openAiAgents, () => result);
  const [live, replay] = await liveAndReplayed(async () => (await runAgent(agent, 'Go')).history[2].output.text);
  expect([live, replay]).toEqual([JSON.stringify(result), JSON.stringify(result)]);
});

test('a thrown value that is no error is thrown again as it was', async () => {
  expect((await replayed(() => Promise.reject({ code: 7 }))).error).toEqual({ code: 7 });
  expect((await replayed(() => Promise.reject(new RangeError('Broke')))).error).toMatchObject({
    name: 'RangeError',
    message: 'Broke',
  });
});
