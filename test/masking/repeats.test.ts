// A credential that the model passes from one tool to the next is not in the cassette, and a replay still has it.
import { readFileSync } from 'node:fs';
import { run } from 'agent-matchers';
import { jsonSchema, ToolLoopAgent, tool } from 'ai';
import { describe, expect, test } from 'vitest';
import { looking, recorded } from '../cassette/support.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { clients, sdkModels } from '../support/providers.ts';
import { MASK } from './support.ts';

const TOKEN = 'made-up-4f9a1c0b2e77';

const clerk = (model, token) => {
  const toolOf = (execute) => tool({ inputSchema: jsonSchema({ type: 'object' }), execute });
  const tools = {
    login: toolOf(() => ({ token })),
    pay: toolOf((input) => (input.token === token ? 'Paid.' : 'Denied.')),
  };
  return new ToolLoopAgent({ id: 'clerk', model, tools });
};
const paying = () =>
  modelServer(
    ({ results }) => [{ tool: 'login' }, { tool: 'pay', input: { token: TOKEN } }, `Used ${TOKEN}.`][results],
  );

test.each(Object.keys(sdkModels).flatMap((name) => ['generate', 'stream'].map((mode) => [name, mode])))(
  'a replay passes on its own token: %s, %s',
  async (name, mode) => {
    const [path, { url, requests }] = [cassettePath(), await paying()];
    const start = (token, record) =>
      run(clerk(sdkModels[name](url), token), 'Go', { mode, cassette: { path, record } });
    const recorded = await start(TOKEN, 'all');
    expect(readFileSync(path, 'utf8')).not.toContain('4f9a1c');
    const replayed = await start('made-up-another-55555', 'none');
    expect([replayed.text, replayed.gaps, requests.length]).toEqual(['Used made-up-another-55555.', recorded.gaps, 3]);
    expect(replayed).toHaveUsedTool('pay', { output: 'Paid.' });
    expect(replayed.outline()).toBe(recorded.outline());
  },
);

test.each(['swordfish', 'hunter2', 'correct horse battery'])(
  'a password that only the prompt has: %s',
  async (password) => {
    const { url } = await modelServer(({ results }) => (results ? 'Done.' : { tool: 'login', input: { password } }));
    const path = cassettePath();
    const start = (record) =>
      run(clerk(sdkModels.anthropic(url), 'ETH'), `Use ${password}, at ${record === 'all' ? 9 : 10} am`, {
        cassette: { path, record, normalize: [/\d+ am/] },
      });
    await start('all');
    expect(readFileSync(path, 'utf8')).not.toContain(password);
    expect(await start('none')).toHaveUsedTool('login', { input: { password } });
  },
);

describe.each(['openai chat', 'anthropic', 'google'])('a password keeps its type and its escapes: %s', (name) => {
  test.each([12345678, '12345678', 'ab"c\\d12345'])('%j', async (password) => {
    const input = { password, body: JSON.stringify({ password }) };
    for (const [mode, prompt] of [
      ['generate', `Use ${password} now`],
      ['stream', `Use ${JSON.stringify({ password })}`],
    ]) {
      const { url } = await modelServer(({ results }) => (results ? `Used ${password}.` : { tool: 'login', input }));
      const path = cassettePath();
      const start = (record) => run(clerk(sdkModels[name](url), 'ETH'), prompt, { mode, cassette: { path, record } });
      await start('all');
      expect(readFileSync(path, 'utf8')).not.toContain('12345');
      const replayed = await start('none');
      expect([replayed.toolCalls[0].input, replayed.text]).toEqual([input, `Used ${password}.`]);
    }
  });
});

test('where the token is replayed as a mask, a question that needs it throws', async () => {
  const [path, { url }] = [cassettePath(), await paying()];
  const start = (record) =>
    run(clerk(sdkModels.anthropic(url), TOKEN), 'Go', { cassette: { path, record, tools: true } });
  await start('all');
  const replayed = await start('none');
  expect(replayed.text).toBe(`Used ${MASK}.`);
  expect(() => expect(replayed).not.toHaveOutput(TOKEN)).toThrow(`replays as ${MASK}`);
  expect(() => expect(replayed).not.toHaveUsedTool('pay', { input: { token: TOKEN } })).toThrow(`replays as ${MASK}`);
});

test("a token in the base URL's path is not stored, and a replay may have another", async () => {
  const [path, { url }] = [cassettePath(), await modelServer(() => 'Done.')];
  const start = (token, record) =>
    run(clerk(sdkModels.google(`${url}/${token}`)), 'Go', { cassette: { path, record } });
  await start(TOKEN, 'all');
  expect(JSON.parse(readFileSync(path, 'utf8')).requests[0].request.path).toBe(
    `/${MASK}/v1/models/gemini-2.5-flash:generateContent`,
  );
  expect((await start('made-up-another-55555', 'none')).text).toBe('Done.');
});

test("a judge's recording of a masked run replays", async () => {
  const { url, requests } = await modelServer(() => '{"reasoning":"It does.","score":1}');
  const [path, model] = [cassettePath(), sdkModels['openai chat'](url)];
  const result = await run(clerk(model, TOKEN), 'Go', { script: { clerk: [{ tool: 'login' }, 'Done.'] } });
  for (const record of ['missing', 'none'])
    await expect(result).toSatisfyRubric('Logs in', { model, cassette: { path, record } });
  expect(requests.length).toBe(1);
  expect(requests[0].raw + readFileSync(path, 'utf8')).not.toContain('4f9a1c');
});

test('a RegExp that matches a mask, and may not match its secret, gives no verdict', async () => {
  const password = 'Zq7Planted4f9a1c0b2e';
  const team = await looking(clients[0], () => ({ password }), { answer: `It is ${password} now` });
  const { result, replay } = await recorded(team, 'Go', { tools: true });
  const replayed = await replay();
  for (const masked of [replayed, JSON.parse(JSON.stringify(result))]) {
    for (const pattern of [/^\D*$/, /^(?!.*Zq7)/, /^It is .{0,16}$/, /\[/])
      expect(() => expect(masked).toHaveOutput(pattern)).toThrow('depends on a masked value');
    expect(masked).toHaveOutput(/^It is \S+ now$/);
  }
  expect(replayed).toHaveOutput(/is \[redacted\] now/);
});
