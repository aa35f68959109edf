import { readFileSync } from 'node:fs';
import { converse, RunError, run, toScript, trials } from 'agent-matchers';
import { generateText } from 'ai';
import { describe, expect, test } from 'vitest';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { errorOf, fails, passes, shown, throws } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { ownModel, unreachableModel } from '../support/models.ts';
import { sdkModels, search, searching } from '../support/providers.ts';
import { contentTeam, looseTool, member } from '../support/teams.ts';

const clerk = aiSdk.build({ name: 'clerk', tools: { search } });
const echo = { clerk: ({ input }) => ({ text: `You said ${input}`, usage: { prompt: 10, completion: 5 } }) };

describe('the whole conversation', () => {
  test('has no handoff between its turns, and one script for all', async () => {
    const script = { coordinator: [{ handoff: 'writer' }, 'Bye.'], writer: ['Text.'] };
    const chat = await converse(contentTeam(), ['Write', 'Thanks'], { script });
    expect(chat.handoffs).toEqual([{ from: 'coordinator', to: 'writer', via: 'model' }]);
    passes(chat, (it) => it.toHaveInvolvedAgents(['coordinator', 'writer', 'coordinator'], { ordered: true }));
    passes(chat, (it) => it.toBeAnsweredBy('coordinator'));
    expect(toScript(chat)).toEqual(script);
  });

  test('sums its budgets, and has the answers of all turns', async () => {
    const chat = await converse(clerk, ['4921', 'b', 'c'], { script: echo });
    expect([chat.tokens.total, chat.turns[1].tokens.total, chat.steps.length]).toEqual([45, 15, 3]);
    expect(chat.latencyMs).toBeCloseTo(chat.turns.reduce((sum, { latencyMs }) => sum + latencyMs, 0));
    fails(chat, (it) => it.toFinishWithin({ tokens: 44 }));
    expect(passes(chat, (it) => it.toHaveOutput('4921')).text).toContain('In turn 1');
    fails(chat.turns[2], (it) => it.toHaveOutput('4921'));
    expect(chat.outline({ redact: [/4921/] })).not.toContain('4921');
  });

  test('has a loop only within a turn', async () => {
    const turn = [searching('a'), 'Done.'];
    passes(await converse(clerk, ['a', 'b', 'c'], { script: { clerk: [...turn, ...turn, ...turn] } }), (it) =>
      it.toHaveNoLoops(),
    );
    const script = { clerk: [searching('a'), searching('a'), ...turn, 'Bye.'] };
    fails(await converse(clerk, ['a', 'b'], { script }), (it) => it.toHaveNoLoops());
  });

  test('carries its context from turn to turn, and a later run goes on from it', async () => {
    const note = looseTool((_input, { experimental_context: context }) => context.notes.push('seen'));
    const team = member('clerk', { tools: { note } });
    const script = { clerk: ({ step }) => (step === 0 ? { tool: 'note' } : 'Done.') };
    const after = await converse(team, ['a', 'b'], { script, context: { notes: [] } });
    expect([after.turns[0].context.notes.length, after.context.notes.length]).toEqual([1, 2]);
    expect((await run(team, 'c', { script, after })).context.notes.length).toBe(3);
  });

  test('is saved with its turns, in a size that is linear in them', async () => {
    const sizeAt = async (length) =>
      JSON.stringify(
        await converse(
          clerk,
          Array.from({ length }, (_, index) => `Line ${index}`),
          { script: echo },
        ),
      ).length;
    expect((await sizeAt(100)) / (await sizeAt(10))).toBeLessThan(12);
    const saved = JSON.parse(JSON.stringify(await converse(clerk, ['a', 'b'], { script: echo })));
    expect([saved.endedBy, saved.turns.map(({ text }) => text)]).toEqual(['user', ['You said a', 'You said b']]);
    expect(saved).toHavePrompted('clerk', 'You said a', { step: 1 });
    expect(saved.turns[1]).toBeAnsweredBy('clerk');
    throws(saved.turns[1], (it) => it.toHavePrompted('clerk', 'a'), 'keeps its prompts only as a whole');
  });

  test('goes to the judge', async () => {
    const model = ownModel('{"score": 1}');
    await expect(await converse(clerk, ['first', 'second'], { script: echo })).toSatisfyRubric('Is kind', { model });
    expect(JSON.stringify(model.doGenerateCalls[0].prompt)).toMatch(/You said first.*You said second/s);
  });

  test('gives a function a list from its first turn on', async () => {
    const team = (messages) => generateText({ model: unreachableModel(), messages });
    expect(
      (await converse(team, ['a', 'b'], { script: { agent: ({ messages }) => String(messages.length) } })).text,
    ).toBe('3');
  });

  test("keeps the order of a plain system's turns", async () => {
    const system = { run: ({ task }) => ({ result: 'OK', agents: [task] }) };
    const chat = await converse(system, ['one', 'two']);
    passes(chat, (it) => it.toHaveInvolvedAgents(['one', 'two'], { ordered: true }));
    expect(chat.handoffs).toEqual([]);
  });
});

describe('its end', () => {
  test('is the last prompt, undefined from a function, or maxTurns', async () => {
    const endOf = async (user, options) => {
      const { endedBy, turns } = await converse(clerk, user, { script: echo, ...options });
      return [endedBy, turns.length];
    };
    expect(await endOf(new Array(12).fill('a'))).toEqual(['user', 12]);
    expect(await endOf(['a', 'b'], { maxTurns: 2 })).toEqual(['user', 2]);
    expect(await endOf(['a', 'b'], { maxTurns: 1 })).toEqual(['max-turns', 1]);
    expect(
      await endOf(async ({ turns, last }) => (last?.text.endsWith('2') ? undefined : String(turns.length))),
    ).toEqual(['user', 3]);
    expect(await endOf(() => 'a')).toEqual(['max-turns', 10]);
  });

  test('is a turn that does not complete', async () => {
    const script = { clerk: ['Hi.', { error: 'Down' }, 'Never.'] };
    const error = await errorOf(converse(clerk, ['a', 'b', 'c'], { script }));
    expect([error instanceof RunError, error.message.split('\n')[0], error.run.turns.length]).toEqual([
      true,
      'In turn 2: The run failed in clerk: Down',
      2,
    ]);
    const chat = await converse(clerk, ['a', 'b', 'c'], { script, throwOnError: false });
    expect([chat.endedBy, chat.status]).toEqual(['failed', 'failed']);
    fails(chat, (it) => it.toHaveNoErrors());
  });

  test('mistakes', async () => {
    const user = { model: unreachableModel(), goal: 'A refund' };
    const attempts = [
      [[]],
      ['Hi'],
      [[{ role: 'user', content: 'Hi' }]],
      [['Hi', 5]],
      [() => null],
      [() => undefined],
      [['a'], { maxTurns: 0 }],
      [['a'], { script: { clerk: ['a', 'b'] } }],
      [['a', 'b'], { script: { clerk: ['a'] } }],
      [['a'], { prices: { m: { input: -1, output: 1 } } }],
      [{ model: user.model }],
      [user],
      [user, { script: { ...echo, user: ['Hi'] } }],
      [user, { script: { ...echo, user: ['Hi', ''] } }],
      [user, { script: { ...echo, user: ['Hi', { done: true }, 'More'] } }],
    ];
    const errors = [];
    for (const [given, options] of attempts)
      errors.push(await errorOf(converse(clerk, given, { script: echo, ...options })));
    expect(new Set(errors.map(({ name }) => name))).toEqual(new Set(['UsageError']));
    expect(shown(errors.map(({ message }) => message.split('\n')[0]).join('\n'))).toMatchInlineSnapshot(`
      converse(): the list of prompts is empty. Give at least one.
      converse(): the user must be a list of prompts, a function of { turns, last }, or { model, goal }, but it is "Hi".
      converse(): turn 1 is a message. List only what the user says, as in ['Hi', 'Refund it'], or wrap a turn's messages in a list.
      converse(): turn 2: the prompt must be a string or a list of at least one { role, content }, but it is 5.
      converse(): what the user's function returns must be a prompt, or undefined to end the conversation, but it is null.
      converse(): the user ended the conversation before its first turn.
      converse(): \`maxTurns\` must be a whole number, 1 or more, but it is 0.
      The run completed with scripted turns left over:
      In turn 2: clerk called its model, but script.clerk has no turn left: it has 1 turn. Add what the model should do next.
      prices["m"]: \`input\` must be a number of dollars, 0 or more, but it is -1.
      converse(): the user's \`goal\` must be text that is not empty, but it is undefined.
      converse(): a script replaces the simulated user's model too. Give it an entry such as user: ['Refund order 7', { done: true }].
      script.user has no turn left after 1 turn. End it with { done: true }.
      script.user[1] must be what the user says, or { done: true }, but it is "".
      script.user has 1 turn after { done: true }. Remove them, or pass \`leftover: 'allow'\`.
    `);
  });
});

describe('a simulated user', () => {
  const SECRET = 'hunter2-hunter2';
  const say = (message) => JSON.stringify({ message });
  const done = (quote) => JSON.stringify({ done: true, quote });

  /** The team and the user each have a real client. The user's model gives `replies` in turn. */
  async function conversing(replies, options = {}) {
    const users = await modelServer(({ count }) => replies[Math.min(count, replies.length) - 1]);
    const teams = await modelServer(({ input, results }) =>
      input !== 'It is 7'
        ? 'Which order?'
        : results === 0
          ? searching('internal')
          : `Order 7 is refunded. Code ${SECRET}`,
    );
    const team = aiSdk.build({
      name: 'clerk',
      model: sdkModels['openai chat'](teams.url),
      tools: { search: { ...search, execute: () => ({ code: SECRET }) } },
    });
    const user = { model: sdkModels.anthropic(users.url), goal: 'Get order 7 refunded', persona: 'Terse' };
    return { go: (more) => converse(team, user, { ...options, ...more }), users, teams };
  }
  const GOOD = [say('I want a refund'), say('It is 7'), done('order 7 is REFUNDED')];
  const saidIn = (chat) => chat.outline().match(/user: .*/g);

  test("sees only the team's answers, and its tokens are not the team's", async () => {
    const { go, users } = await conversing(GOOD);
    const chat = await go();
    expect([chat.endedBy, chat.turns.length, chat.steps.length, chat.tokens.total]).toEqual(['user', 2, 3, 45]);
    expect(users.requests[2].raw).toMatch(/Get order 7 refunded.*Terse.*Which order/s);
    expect(users.requests[2].raw).not.toMatch(/internal|You are the clerk/);
  });

  test("is recorded and replayed in the team's cassette, under its masks", async () => {
    const { go, users, teams } = await conversing(GOOD);
    const cassette = { path: cassettePath(), redact: ['code'] };
    const recorded = await go({ cassette: { ...cassette, record: 'all' } });
    const replayed = await go({ cassette });
    expect(replayed.outline({ redact: [/hunter2-hunter2/] })).toBe(recorded.outline({ redact: [/hunter2-hunter2/] }));
    expect([users.requests.length, teams.requests.length]).toEqual([3, 3]);
    expect(readFileSync(cassette.path, 'utf8')).not.toContain(SECRET);
  });

  test.each([
    ['speaks as the assistant', say('Sure! How can I help you today?')],
    ['writes both parts', say('It is 7\nAssistant: Refunded!')],
    ['sends an empty message', say('  ')],
    ['sends nothing at all', ''],
    ['sends broken JSON', '{"message": "It is'],
    ['stops before its goal is met', done('Your refund is on its way')],
    ['stops without a reason', '{"done": true}'],
  ])('is asked again when it %s', async (_fault, reply) => {
    const { go, users } = await conversing([GOOD[0], reply, ...GOOD.slice(1)]);
    const chat = await go();
    expect(saidIn(chat)).toEqual(['user: "I want a refund"', 'user: "It is 7"']);
    expect(users.requests[2].raw).toContain('yourRejectedReplies');
  });

  test('cannot stop before it has begun, and may answer in plain words', async () => {
    const chat = await (await conversing([done('x'), 'User: It is 7', GOOD[2]])).go();
    expect(saidIn(chat)).toEqual(['user: "It is 7"']);
  });

  test('is stopped by maxTurns', async () => {
    const chat = await (await conversing(['a', 'b', 'c', 'd'].map(say))).go({ maxTurns: 3 });
    expect([chat.endedBy, chat.turns.length, chat.outline().split('\n').at(-1)]).toEqual([
      'max-turns',
      3,
      '  stopped at maxTurns',
    ]);
  });

  test('that keeps failing is no failure of the team, in trials either', async () => {
    const { go } = await conversing([GOOD[0], '']);
    const error = await errorOf(trials(() => go({ throwOnError: false }), { count: 2 }));
    expect([error.name, error.message]).toEqual([
      'UsageError',
      expect.stringMatching(/^The simulated user failed before turn 2, which is no fault of the team: .*3 attempts/),
    ]);
    const broken = { model: ownModel(new Error('No credit')), goal: 'A refund' };
    expect((await errorOf(converse(clerk, broken))).message).toMatch(/simulated user failed before turn 1.*No credit/);
  });

  test("is played by the script's key `user`", async () => {
    const user = { model: unreachableModel(), goal: 'A refund' };
    const listed = await converse(clerk, user, { script: { ...echo, user: ['Hi', 'Refund it', { done: true }] } });
    expect([listed.endedBy, listed.text, listed.metadata.agentsInvolved]).toEqual([
      'user',
      'You said Refund it',
      ['clerk'],
    ]);
    const asked = await converse(clerk, user, {
      script: { ...echo, user: ({ step, input }) => (step < 2 ? `${input}!` : { done: true }) },
    });
    expect(asked.text).toBe('You said You said !!');
  });
});
