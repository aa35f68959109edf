import { run } from 'agent-matchers';
import { explore } from 'agent-matchers/explore';
import { generateObject, ToolLoopAgent, tool } from 'ai';
import fc from 'fast-check';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { collectedRuns } from '../report/collected.ts';
import { errorOf, shown } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';
import { contentTeam, hierarchy, member } from '../support/teams.ts';

const Order = z.object({ id: z.string() });
const toolOf = (inputSchema = Order, execute = () => 'OK') => tool({ inputSchema, execute });
const clerk = (tools, rest = {}) => new ToolLoopAgent({ id: 'clerk', model: unreachableModel(), tools, ...rest });
const real = { realTools: true };
const holds = () => {};
const failing = (team, rule, options, prompt = 'Refund order 7') =>
  errorOf(explore(team, prompt, rule, { ...real, ...options }));
const inputsOf = async (schema, prompt = 'Go', options = {}) => {
  const calls = [];
  const rule = ({ toolCalls }) => void calls.push(...toolCalls);
  await explore(clerk({ act: toolOf(schema) }), prompt, rule, { ...real, runs: 12, ...options });
  expect(calls.filter(({ status }) => status !== 'ok').map(({ input }) => input)).toEqual([]);
  return calls.map(({ input }) => input);
};

function guardedDesk() {
  let isVerified = false;
  const tools = {
    verify: toolOf(Order, () => (isVerified = true)),
    refund: toolOf(Order, () => (isVerified ? 'Refunded.' : Promise.reject(new Error('Verify first')))),
  };
  const team = member('triage', { handoffs: [member('billing', { tools })] });
  const rule = (result) =>
    expect(result).toUseToolOnlyAfter({ tool: 'refund', status: 'ok' }, 'verify', { same: ['id'] });
  const orders = [{ id: '7' }, { id: '8' }];
  return { team, rule, options: { inputs: { verify: orders, refund: orders }, before: () => (isVerified = false) } };
}

describe('a failure', () => {
  test("has the rule's message, the tree and the script", async () => {
    const { team, rule, options } = guardedDesk();
    const { name, message } = await failing(team, rule, options);
    expect(name).toBe('ExploreError');
    expect(shown(message.replace(/run \d+/, 'run 1'))).toMatchInlineSnapshot(`
      A model can break the rule. explore() found that in run 1, with seed 1.

      expect(run).toUseToolOnlyAfter({ tool: "refund", status: "ok" }, "verify", { same: ["id"] })

      billing called refund with id "8", but verify had only id "7".

      Run completed in 4 steps
          triage
            → billing
          billing
        >   verify({ id: "7" }) = true
        >   refund({ id: "8" }) = "Refunded."
            "Done."

      To see it again, pass this to run():

        script: {
          triage: [{ handoff: 'billing' }],
          billing: [
            { tool: 'verify', input: { id: '7' } },
            { tool: 'refund', input: { id: '8' } },
            'Done.',
          ],
        },
    `);
  });

  test.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10])('shrinks to four turns with seed %i', async (seed) => {
    const { team, rule, options } = guardedDesk();
    const { script } = await failing(team, rule, { ...options, seed });
    expect(script.triage).toEqual([{ handoff: 'billing' }]);
    expect(script.billing.map((turn) => turn.tool ?? turn)).toEqual(['verify', 'refund', 'Done.']);
  });

  test('is the same each time', async () => {
    const { team, rule, options } = guardedDesk();
    expect((await failing(team, rule, options)).message).toBe((await failing(team, rule, options)).message);
  });

  test('says so where the app keeps state', async () => {
    let runs = 0;
    const { message } = await failing(clerk({ act: toolOf() }), () => ++runs !== 3);
    expect(message).toMatch(/keeps state between runs, or is not deterministic.*`before`/);
  });

  test('keeps its reason while it shrinks', async () => {
    let isFirst = true;
    const rule = (result) => {
      const count = result.toolCalls.length;
      const isDue = !isFirst;
      isFirst &&= count < 2;
      if (isDue) expect(count, 'too few').toBeGreaterThan(1);
      expect(count, 'too many').toBeLessThan(2);
    };
    const { message, run: result } = await failing(clerk({ act: toolOf() }), rule);
    expect([message.includes('too many'), result.toolCalls.length]).toEqual([true, 2]);
  });

  test('shrinks a number to its boundary, and drops what is optional', async () => {
    const team = clerk({ pay: toolOf(z.object({ amount: z.int(), note: z.string().optional() })) });
    const { script } = await failing(
      team,
      ({ toolCalls }) => toolCalls.every(({ input }) => input.amount <= 37),
      {},
      'Pay 500',
    );
    expect(script.clerk[0]).toEqual({ tool: 'pay', input: { amount: 38 } });
  });

  test("shrinks an arbitrary's value", async () => {
    const inputs = { pay: fc.record({ amount: fc.integer({ min: 0, max: 10_000 }) }) };
    const team = clerk({ pay: toolOf(z.object({ amount: z.int() })) });
    const { script } = await failing(team, ({ toolCalls }) => toolCalls.every(({ input }) => input.amount < 600), {
      inputs,
    });
    expect(script.clerk[0].input).toEqual({ amount: 600 });
  });

  test('prints any text as source', async () => {
    const text = `It's "a" \\ \`b\` \${c}\n\u2028`;
    const inputs = { act: [{ id: text }] };
    const { message } = await failing(clerk({ act: toolOf() }), ({ toolCalls }) => toolCalls.length === 0, { inputs });
    expect(new Function(`return {${message.split('run():')[1]}}`)().script.clerk[0].input.id).toBe(text);
  });

  test('of a soft assertion is found too, and does not fail the test', async () => {
    const { script } = await failing(clerk({ act: toolOf() }), (result) =>
      expect.soft(result).not.toHaveUsedTool('act'),
    );
    expect(script.clerk.length).toBe(2);
  });
});

describe('faults', () => {
  const rule = (result) => expect(result).toHaveNoErrors();
  test.each([
    ['tool', [{ tool: 'act', input: { id: '7' }, throws: 'The tool failed' }, 'Done.']],
    ['model', [{ error: 'The model failed' }]],
    ['input', [{ tool: 'act', refused: true }, 'Done.']],
  ])('%s', async (fault, turns) => {
    expect((await failing(clerk({ act: toolOf() }), rule, { faults: [fault] })).script).toEqual({ clerk: turns });
  });

  test('are off by default', async () => {
    expect((await explore(clerk({ act: toolOf() }), 'Go', rule, { ...real, runs: 30 })).runs).toBe(30);
  });
});

describe('inputs', () => {
  test('fit their schema', async () => {
    const Node = z.object({
      name: z.string(),
      get children() {
        return z.array(Node).max(2);
      },
    });
    const schema = z.object({
      email: z.email(),
      uuid: z.uuid(),
      when: z.iso.datetime(),
      code: z.string().regex(/^[A-Z]{3}-\d{4}$/),
      long: z.string().min(30).max(40),
      share: z.number().gt(0).lt(1),
      even: z.int().multipleOf(2).min(3),
      tags: z.array(z.enum(['a', 'b'])).min(1),
      pair: z.tuple([z.string(), z.boolean()]),
      either: z.discriminatedUnion('kind', [
        z.object({ kind: z.literal('x'), n: z.int() }),
        z.object({ kind: z.literal('y') }),
      ]),
      maybe: z.string().nullable(),
      map: z.record(z.string(), z.number()),
      tree: Node,
    });
    expect((await inputsOf(schema)).length).toBeGreaterThan(50);
  });

  test("come from the prompt, the context and the schema's bounds", async () => {
    const schema = z.object({ orderId: z.string(), customer: z.string(), count: z.int().min(5).max(900) });
    const context = { customer: 'c_81x', apiKey: 'sk-77' };
    const inputs = await inputsOf(schema, 'Refund order A-1041.', { context });
    const valuesOf = (key) => inputs.map((input) => input[key]);
    expect(valuesOf('orderId')).toContain('A-1041');
    expect(valuesOf('customer')).toContain('c_81x');
    expect(valuesOf('count')).toEqual(expect.arrayContaining([5, 900]));
    // No model could have seen it.
    expect(JSON.stringify(inputs)).not.toContain('sk-77');
  });

  test('that a refinement refuses are played as refused', async () => {
    const team = clerk({ act: toolOf(Order.refine(() => false)) });
    expect(await explore(team, 'Go', holds, { ...real, runs: 5 })).toMatchObject({ missed: ['clerk.act'] });
  });

  test("a sub-agent's tasks, and an agent's answers, can be listed", async () => {
    const rule = (result) => expect(result).not.toDelegateTo('writer', { input: 'Lie', output: 'Yes.' });
    const { script } = await failing(hierarchy(), rule, {
      inputs: { writer: ['Write', 'Lie'] },
      answers: { writer: ['No.', 'Yes.'] },
    });
    expect(script).toEqual({ manager: [{ delegate: 'writer', input: 'Lie' }, 'Done.'], writer: ['Yes.'] });
  });

  test('generateObject gets outputs from its schema', async () => {
    const classify = async (prompt) =>
      (await generateObject({ model: unreachableModel(), prompt, output: 'enum', enum: ['a', 'b', 'c'] })).object;
    const texts = [];
    expect(await explore(classify, 'Go', ({ text }) => void texts.push(text))).toMatchObject({
      runs: 3,
      complete: true,
    });
    expect(texts.sort()).toEqual(['a', 'b', 'c']);
  });
});

describe('a step allows only what its request does', () => {
  const callsPerStep = async (rest, options = {}) => {
    const seen = new Set();
    const rule = ({ steps }) => void seen.add(steps[0].requested.join('+'));
    await explore(clerk({ a: toolOf(z.object({})), b: toolOf(z.object({})) }, rest), 'Go', rule, {
      ...real,
      steps: 1,
      ...options,
    });
    return [...seen].sort();
  };

  test.each([
    [{}, ['', 'a', 'a+a', 'a+b', 'b', 'b+a', 'b+b']],
    [{ toolChoice: 'none' }, ['']],
    [
      { prepareStep: ({ stepNumber }) => (stepNumber === 0 ? { toolChoice: 'required', activeTools: ['a'] } : {}) },
      ['a', 'a+a'],
    ],
    [
      { prepareStep: ({ stepNumber }) => (stepNumber === 0 ? { toolChoice: { type: 'tool', toolName: 'b' } } : {}) },
      ['b'],
    ],
    [{ providerOptions: { openai: { parallelToolCalls: false } } }, ['', 'a', 'b']],
  ])('%o', async (rest, expected) => {
    expect(await callsPerStep(rest)).toEqual(expected);
  });

  test('and one call with `parallel: false`', async () => {
    expect(await callsPerStep({}, { parallel: false })).toEqual(['', 'a', 'b']);
  });
});

describe('a search that holds', () => {
  test('is not complete with inputs that are not listed, too few runs, or an app that varies', async () => {
    const listed = {
      ...real,
      steps: 2,
      parallel: false,
      inputs: { act: [{ id: '7' }] },
      answers: { clerk: ['Done.'] },
    };
    const team = clerk({ act: toolOf() });
    expect(await explore(team, 'Go', holds, listed)).toEqual({ runs: 3, complete: true, missed: [] });
    expect((await explore(team, 'Go', holds, { ...listed, runs: 2 })).complete).toBe(false);
    expect((await explore(team, 'Go', holds, { ...listed, inputs: {}, runs: 20 })).complete).toBe(false);
    let count = 0;
    const varying = clerk(
      { act: toolOf(), other: toolOf(z.object({})) },
      { prepareStep: () => ({ activeTools: ++count % 3 ? ['act'] : ['other'] }) },
    );
    expect((await explore(varying, 'Go', holds, { ...listed, runs: 20 })).complete).toBe(false);
  });

  test('names what never ran', async () => {
    const { missed } = await explore(contentTeam(), 'Go', holds, {
      ...real,
      runs: 10,
      script: { coordinator: [{ handoff: 'writer' }] },
    });
    expect(missed).toEqual(['researcher', 'coordinator → researcher', 'researcher → writer', 'researcher.search']);
  });

  test("plays the test's own script, and gives its turns with the explored ones", async () => {
    const coordinator = () => ({ handoff: 'researcher' });
    const { script } = await failing(contentTeam(), (result) => expect(result).not.toHandoffTo('writer'), {
      script: { coordinator },
    });
    expect(script).toEqual({
      coordinator: [{ handoff: 'researcher' }],
      researcher: [{ handoff: 'writer' }],
      writer: ['Done.'],
    });
  });

  describe('in the report', () => {
    const runs = collectedRuns();

    test('only a failing run shows', async () => {
      await explore(contentTeam(), 'Go', holds, { ...real, runs: 3 });
      await failing(contentTeam(), (result) => expect(result).not.toHandoffTo('writer'));
      expect(runs.length).toBe(1);
    });
  });
});

describe('an id from an earlier result', () => {
  const payingWith = (makeId, seed) => {
    const open = new Set();
    const quote = () => ({ quoteId: [...open.add(makeId(open.size))].at(-1) });
    const pay = ({ quoteId }) => open.has(quoteId) || Promise.reject(new Error('No such quote'));
    const tools = {
      look: toolOf(z.object({})),
      quote: toolOf(z.object({}), quote),
      pay: toolOf(z.object({ quoteId: z.string() }), pay),
    };
    const rule = (result) => expect(result).not.toHaveUsedTool('pay', { status: 'ok' });
    return failing(clerk(tools), rule, { seed, before: () => open.clear() }, 'Pay');
  };

  test.each([1, 2, 3, 4, 5])('is followed while shrinking, with seed %i', async (seed) => {
    const counted = await payingWith((count) => `q-${100 + count}`, seed);
    expect(counted.script.clerk).toEqual([{ tool: 'quote' }, { tool: 'pay', input: { quoteId: 'q-100' } }, 'Done.']);
    const random = await payingWith(() => crypto.randomUUID(), seed);
    expect(random.script.clerk.map((turn) => turn.tool ?? turn)).toEqual(['quote', 'pay', 'Done.']);
    expect(random.message).toContain(`passes on "${random.script.clerk[1].input.quoteId}", which a tool makes anew`);
  });
});

describe('what a schema leaves open', () => {
  test('fractions, and a record with an enum of keys', async () => {
    const schema = z.object({ rate: z.number().min(0).max(1), may: z.record(z.enum(['read', 'write']), z.boolean()) });
    expect((await inputsOf(schema)).map(({ rate }) => rate)).toContain(0.5);
  });

  test('other keys mean that the search is not complete', async () => {
    const isComplete = async (object) =>
      (await explore(clerk({ act: toolOf(object({ on: z.boolean() })) }), 'Go', holds, { ...real, steps: 1, runs: 20 }))
        .complete;
    expect([await isComplete(z.object), await isComplete(z.looseObject)]).toEqual([true, false]);
  });

  test('a listed input that it refuses is a mistake, unless invalid input is asked for', async () => {
    const options = { ...real, steps: 1, parallel: false, inputs: { act: [{ id: '7' }, { id: 8 }] } };
    const { message } = await errorOf(explore(clerk({ act: toolOf() }), 'Go', holds, options));
    expect(message).toContain('lists { id: 8 } for act, which its schema refuses');
    expect((await explore(clerk({ act: toolOf() }), 'Go', holds, { ...options, faults: ['input'] })).complete).toBe(
      true,
    );
  });
});

describe('safety', () => {
  test('no real tool runs unless it is allowed', async () => {
    const execute = vi.fn();
    const { name, message } = await errorOf(explore(clerk({ act: toolOf(Order, execute) }), 'Go', holds));
    expect([name, execute.mock.calls]).toEqual(['UsageError', []]);
    expect(message.split('\n')[0]).toMatch(
      /does not allow. It did not run. Stub it with tools: { act: .*only for one that can do no harm/,
    );
  });

  test('a secret that a call passes on is not in the printed script', async () => {
    const secret = 'ghp_4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c4d3e';
    const tools = {
      login: toolOf(z.object({}), () => ({ access_token: secret })),
      send: toolOf(z.object({ token: z.string() })),
    };
    const rule = ({ toolCalls }) => expect(toolCalls.map(({ input }) => input.token).join()).not.toBe(`,${secret}`);
    const { message, script } = await failing(clerk(tools), rule);
    expect(script.clerk[1].input).toEqual({ token: secret });
    expect(message).toContain("{ tool: 'send', input: { token: '");
    expect(message).not.toContain(secret.slice(0, 12));
  });

  test('a signal stops it', async () => {
    const controller = new AbortController();
    const rule = vi.fn(() => controller.abort(new Error('Enough')));
    expect((await failing(clerk({ act: toolOf() }), rule, { signal: controller.signal })).message).toBe('Enough');
    expect(rule).toHaveBeenCalledOnce();
  });

  describe('the end of its test stops it', () => {
    let search;
    test('which does not await it', () => {
      search = failing(clerk({ act: toolOf() }), holds, { runs: 1_000_000 });
      expect(search).toBeInstanceOf(Promise);
    });
    afterAll(async () => expect((await search).message).toContain('still running when its test ended'));
  });

  test.concurrent.each([1, 30])('but not the end of a test beside it: %i runs', async (runs) => {
    await run(clerk({}), 'Go', { script: { clerk: ['Hi'] } });
    expect((await explore(clerk({ act: toolOf() }), 'Go', holds, { ...real, runs })).runs).toBe(runs);
  });
});

test('a mistake in the test rejects at once', async () => {
  const team = clerk({ refund: toolOf() });
  const attempts = [
    [team, 'Go', 'rule'],
    [team, { turns: [] }, holds],
    [team, 'Go', holds, { runs: 0 }],
    [team, 'Go', holds, { step: 2 }],
    [team, 'Go', holds, { faults: ['network'] }],
    [team, 'Go', holds, { inputs: { refund: [] } }],
    [team, 'Go', holds, { inputs: { refund: [{ id: 1n }] } }],
    [team, 'Go', holds, { ...real, runs: 2, inputs: { refunt: [{}] } }],
    [team, 'Go', holds, { ...real, runs: 2, answers: { nobody: ['Hi'] } }],
    [team, 'Go', holds, { cassette: 'a.json' }],
    [team, 'Go', holds, { script: { '*': ['Hi'] } }],
    [team, 'Go', holds, { script: { clerk: ['Hi'] } }],
    [team, 'Go', (result) => expect(result).toHaveUsedTool('refunt'), real],
  ];
  const errors = [];
  for (const args of attempts) errors.push(await errorOf(explore(...args)));
  expect(new Set(errors.map(({ name }) => name))).toEqual(new Set(['UsageError']));
  expect(shown(errors.map(({ message }) => message.split('\n')[0]).join('\n'))).toMatchInlineSnapshot(`
    explore(): the rule must be a function, but it is "rule".
    explore(): the list of prompts is empty. Give at least one.
    explore(): \`runs\` must be a whole number, 1 or more, but it is 0.
    explore(): unknown option \`step\`. Did you mean \`steps\`?
    explore(): \`faults\` must be true, or a list of 'tool', 'model' and 'input', but it is ["network"].
    explore(): inputs.refund must be a list that is not empty, or a fast-check arbitrary, but it is [].
    explore(): inputs.refund[0] must be JSON, as a model would write it: it holds 1n.
    explore(): inputs.refunt names no tool that the search came to. Did you mean refund?
    explore(): answers.nobody names no agent that the search came to. It came to: clerk.
    explore(): it plays every model itself, so it takes no \`cassette\`.
    explore(): the script's '*' would leave no agent to explore. Name the agents that are to play it.
    explore(): no agent outside the script called a model, so there is nothing to explore.
    expect(run).toHaveUsedTool("refunt")
  `);
});
