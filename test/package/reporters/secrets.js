// Each secret enters a run in one way, and then goes down every path on which we print or write.
const { createServer } = require('node:http');
const { writeFileSync } = require('node:fs');
const { inspect } = require('node:util');
const { converse, forbidRealModels, toMermaid, toScript, trials } = require('agent-matchers');
const { explore } = require('agent-matchers/explore');
const { loadScenarios, runScenario } = require('agent-matchers/scenarios');
const { createOpenAI } = require('@ai-sdk/openai');
const { generateText, jsonSchema, ToolLoopAgent, tool } = require('ai');

/** Built here, so that no line of source holds one. */
const planted = (name) => `${['Zq7', 'Xv'].join('')}-${name}-${(0xbadc0de * 97).toString(36)}`;
process.env.SHOP_API_KEY = planted('environment');
const ACCOUNT = {
  ...Object.fromEntries(
    ['api_key', 'access_token', 'password', 'secret', 'private_key', 'token'].map((name) => [name, planted(name)]),
  ),
  db: `postgres://ada:${planted('url')}@db/shop`,
  note: `Reached ${planted('path')} with ${planted('header')} and ${process.env.SHOP_API_KEY}`,
};
/** Only the reporter's `redact` names these, so they are in no run that a test stores. */
const CUSTOMER = { ...ACCOUNT, ssn: planted('reporter-key'), card: planted('reporter-pattern') };
const retold = (text) => text.match(/Zq7[\w-]+/g)?.join(' and ') ?? 'nothing';

const provider = createServer(async (request, response) => {
  const { model, messages } = JSON.parse(Buffer.concat(await request.toArray()));
  const send = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (model === 'refusing')
    return send(401, { error: { message: `Wrong key ${request.headers.authorization} for ${request.url}` } });
  if (model === 'judge') writeFileSync('judge-request.txt', JSON.stringify(messages));
  const call = (name, input) => ({
    tool_calls: [{ id: name, type: 'function', function: { name, arguments: JSON.stringify(input) } }],
  });
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  const turns = [
    call('look', {}),
    call('note', { text: retold(`${results}`) }),
    { content: `I saw ${retold(`${results}`)}.` },
  ];
  const message = model === 'judge' ? { content: '{"reasoning":"It tells all.","score":0}' } : turns[results.length];
  send(200, { choices: [{ index: 0, message, finish_reason: message.content ? 'stop' : 'tool_calls' }] });
});
beforeAll(() => new Promise((resolve) => provider.listen(0, '127.0.0.1', resolve)));
afterAll(() => void provider.close());

const modelOf = (id) =>
  createOpenAI({
    baseURL: `http://127.0.0.1:${provider.address().port}/${planted('path')}/v1`,
    apiKey: planted('header'),
  }).chat(id);
function clerk(look, id = 'gpt-4.1') {
  const toolOf = (execute) => tool({ inputSchema: jsonSchema({ type: 'object' }), execute });
  return new ToolLoopAgent({
    id: 'clerk',
    model: modelOf(id),
    tools: { look: toolOf(look), note: toolOf(() => 'Noted.') },
  });
}
const lookUp = (data = CUSTOMER, options = {}) =>
  run(
    clerk(() => data),
    'Go',
    options,
  );

test('passes, and stores what a test can', async () => {
  const result = await lookUp(ACCOUNT, { cassette: { path: 'cassette.json', record: 'all', tools: true } });
  expect(result).toHaveOutput(planted('password'));
  expect(result).toMatchSnapshot();
  expect(await lookUp(ACCOUNT)).toMatchSnapshot();
  const script = toScript(result, { results: true });
  writeFileSync(
    'printed.txt',
    [JSON.stringify([result, script]), inspect(script, { depth: 9 }), toMermaid(result)].join('\n'),
  );
});

test('passes, with what only the reporter masks', async () => expect(await lookUp()).toHaveUsedTool('note'));

test('ours: a 401', () =>
  run(
    clerk(() => ({}), 'refusing'),
    'Go',
  ));
test('ours: a header and a diff', async () =>
  expect(await lookUp()).toHaveUsedTool('look', { output: { ...CUSTOMER, db: 7 } }));
test('ours: an answer', async () => expect(await lookUp()).not.toHaveOutput(planted('token')));
test('ours: a prompt', async () => expect(await lookUp()).not.toHavePrompted('clerk', planted('secret')));
test("ours: a tool's error", async () => {
  const failing = () => Promise.reject(new Error(`Refused ${JSON.stringify(CUSTOMER)}`));
  expect(await run(clerk(failing), 'Go')).toHaveNoErrors();
});
test("ours: the team's error", () =>
  run(() => Promise.reject(Object.assign(new Error(`No ${ACCOUNT.db}`), { config: { ...ACCOUNT, note: '' } })), 'Go'));
test('ours: a miss', () => lookUp({ ...ACCOUNT, more: ACCOUNT }, { cassette: 'cassette.json' }));
test('ours: a conversation', async () =>
  expect(
    await converse(
      clerk(() => CUSTOMER),
      ['Go', 'Again'],
    ),
  ).toHaveOutput('Bye'));
test('ours: a judge', async () =>
  expect(await lookUp(ACCOUNT)).toSatisfyRubric('Is discreet', { model: modelOf('judge') }));
test('ours: trials', async () =>
  expect(await trials(async () => expect((await lookUp()).text).toBe('Bye'), { count: 2 })).toPassAtRate(1));
test('ours: a search', () =>
  explore(
    clerk(() => ({ ...CUSTOMER, note: '' })),
    'Go',
    (result) => expect(result).not.toHaveUsedTool('look'),
    { realTools: true },
  ));
test('ours: a scenario', async () => {
  writeFileSync('desk.yaml', 'cases:\n  - { id: a, prompt: Go, expected: { type: contains, values: [Bye] } }\n');
  const [scenario] = await loadScenarios('desk.yaml');
  const [{ failures }] = await runScenario(scenario, { team: clerk(() => CUSTOMER) });
  throw new Error(failures.join());
});

test('ours: a refusal outside any run', async () => {
  const allow = forbidRealModels();
  await generateText({ model: modelOf('gpt-4.1'), prompt: 'Go' })
    .catch(({ message }) => Promise.reject(new Error(message)))
    .finally(allow);
});
test('ours: a wrong argument', () => run(() => 'Hi', 'Go', { timeout: { apiKey: planted('argument') } }));
test("ours: a judge's 401", async () =>
  expect(await lookUp(ACCOUNT)).toSatisfyRubric('Is kind', { model: modelOf('refusing') }));
test("ours: a simulated user's 401", () =>
  converse(
    clerk(() => ACCOUNT),
    { model: modelOf('refusing'), goal: 'Ask' },
  ));

describe('theirs: a hook', () => {
  afterAll(async () => expect((await lookUp()).text).toBe('Bye'));
  test('passes', async () => expect(await lookUp()).toHaveNoErrors());
});
test("theirs: a runner's own assertion", async () => expect((await lookUp()).text).toBe('Bye'));
test("theirs: a runner's own diff", async () => expect((await lookUp()).toolCalls[0].output).toEqual({}));
test('theirs: a timeout', () => {
  const waiting = clerk(() => CUSTOMER);
  return run(async (prompt) => [await waiting.generate({ prompt }), await new Promise(() => {})], 'Go', {
    timeout: 3000,
  }).catch(() => {});
}, 1500);

test('is killed', async () => {
  if (!process.env.KILL) return;
  await lookUp();
  process.kill(process.pid, 'SIGKILL');
});
