// What a trace holds of a framework's steps, calls and handoffs.
import { Agent } from '@openai/agents';
import { run } from 'agent-matchers';
import { wrapLanguageModel } from 'ai';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { traceOf } from '../../src/trace/read.ts';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { bodies } from '../http/clients.ts';
import { errorOf } from '../support/messages.ts';
import { ownModel } from '../support/models.ts';
import { sdkModels } from '../support/providers.ts';
import { member } from '../support/teams.ts';

afterEach(() => void vi.unstubAllGlobals());

const activationsOf = (result) => traceOf(result).branches.flatMap(({ activations }) => activations);
const stepOf = (result) => activationsOf(result)[0].work[0];
const refund = { schema: z.object({ id: z.string() }), execute: () => 'Refunded.' };

describe('a handoff', () => {
  const team = () =>
    openAiAgents.build({ name: 'a', handoffs: [{ name: 'b', handoffs: [{ name: 'c' }] }, { name: 'd' }] });

  test('ends one activation and starts the next, and the trace knows the whole team', async () => {
    const result = await run(team(), 'Go', { script: { a: [{ handoff: 'b' }], b: [{ handoff: 'c' }], c: ['Done.'] } });
    expect(activationsOf(result)).toMatchObject([
      { id: 0, status: 'handed-off', input: 'Go', work: [{ status: 'ok', requests: [{ to: 'b', status: 'taken' }] }] },
      { id: 1, status: 'handed-off', arrivals: [{ from: 0, via: 'model' }] },
      { id: 2, status: 'answered', answer: 'Done.' },
    ]);
    const { agents, declaresHandoffs } = traceOf(result).team;
    expect([declaresHandoffs, Object.fromEntries(agents.map(({ name, handoffs }) => [name, handoffs]))]).toEqual([
      true,
      { a: ['b', 'd'], b: ['c'], c: [], d: [] },
    ]);
  });

  test("that a model asks for twice in a turn goes to the framework's choice", async () => {
    const team = member('a', { handoffs: [member('b'), member('c')] });
    const result = await run(team, 'Go', { script: { a: [[{ handoff: 'b' }, { handoff: 'c' }]], '*': ['Done.'] } });
    expect(stepOf(result).requests).toMatchObject([
      { to: 'b', status: 'overridden' },
      { to: 'c', status: 'taken' },
    ]);
  });

  test('is not made by an agent that runs twice in a row, and is by the next one', async () => {
    const team = async () => {
      for (const name of ['a', 'a', 'b']) await aiSdk.ask(aiSdk.build({ name }), 'Go');
    };
    const result = await run(team, 'Go', { script: { '*': () => 'Done.' } });
    expect(activationsOf(result).map(({ arrivals }) => arrivals)).toEqual([[], [], [{ from: 1, via: 'code' }]]);
    expect(traceOf(result).team.declaresHandoffs).toBe(false);
  });
});

describe('a sub-agent', () => {
  const team = () => openAiAgents.build({ name: 'manager', subAgents: [{ name: 'analyst' }, { name: 'writer' }] });
  const script = { manager: [{ delegate: 'analyst', input: 'Count' }, 'Done.'], analyst: ['Twelve.'] };

  test("stands in an outline in place of the framework's tool, unless a stub has replaced that", async () => {
    expect((await run(team(), 'Go', { script })).outline()).toContain('\n    ↳ analyst("Count")');
    const stubbed = {
      script: { manager: [{ tool: 'analyst', input: { input: 'Count' } }, 'Done.'] },
      tools: { analyst: () => 'Ten.' },
    };
    expect((await run(team(), 'Go', stubbed)).outline()).toContain('analyst({ input: "Count" }) = "Ten."');
  });

  test('that never ran is still a member that a matcher may name', async () => {
    const result = await run(team(), 'Go', { script });
    expect(traceOf(result).team.agents.toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([
      { name: 'analyst', tools: [], handoffs: [] },
      { name: 'manager', tools: ['analyst', 'writer'], handoffs: [] },
      { name: 'writer', tools: [], handoffs: [] },
    ]);
  });
});

describe('`approve`', () => {
  const team = () => aiSdk.build({ name: 'clerk', tools: { refund: { ...refund, needsApproval: true } } });
  const script = { clerk: [{ tool: 'refund', input: { id: '7' } }, 'Done.'] };

  test('gets the pending call, and its answer decides whether the tool runs', async () => {
    const approve = vi.fn().mockReturnValueOnce(true).mockResolvedValueOnce(false);
    expect((await run(team(), 'Go', { script, approve })).toolCalls).toMatchObject([{ status: 'ok' }]);
    expect((await run(team(), 'Go', { script, approve })).toolCalls).toMatchObject([
      { status: 'rejected', error: { message: 'The call was denied' } },
    ]);
    expect(approve).toHaveBeenCalledWith({ name: 'refund', by: 'clerk', input: { id: '7' }, status: 'pending' });
  });

  test.each([[undefined], ['yes'], [{ deny: 1 }], [{ input: 1 }], [{ deny: 'No', input: {} }], [{ allow: true }]])(
    'that returns %j rejects the run, since that is no decision',
    async (answer) => {
      await expect(run(team(), 'Go', { script, approve: () => answer })).rejects.toThrow(
        /^`approve` must return true, .* but for clerk's call to refund it returned/,
      );
    },
  );

  test('that throws rejects the run with that cause', async () => {
    const cause = new Error('Broke');
    const error = await errorOf(run(team(), 'Go', { script, approve: () => Promise.reject(cause) }));
    expect([error.name, error.cause, error.run.status]).toEqual(['UsageError', cause, 'failed']);
  });
});

describe('a step over HTTP', () => {
  const answering = (...replies) => vi.stubGlobal('fetch', async () => Response.json(replies.shift()));
  const clerkOn = (name, rest) => aiSdk.build({ name: 'clerk', model: sdkModels[name]('http://127.0.0.1:9'), ...rest });
  const posting = (body) => async () =>
    (await fetch('http://127.0.0.1:9/v1/chat/completions', { method: 'POST', body: JSON.stringify(body) })).json();

  test("has the provider's text and tokens, and nothing that was not sent", async () => {
    answering(bodies.chat());
    const trace = traceOf(await run(clerkOn('openai chat'), 'Go'));
    const [step] = trace.branches[0].activations[0].work;
    expect(step).toMatchObject({ status: 'ok', text: 'Hi', tokens: { prompt: 10, completion: 5, total: 15 } });
    expect(trace.prompts.texts[step.instructions]).toBe('You are the clerk.');
    expect(Object.keys(step).filter((key) => /^(files|cutOff|raw|possibleCalls)$/.test(key))).toEqual([]);
    expect(Object.keys(trace).filter((key) => /^(name|output|outsideCalls|unobserved|reported)$/.test(key))).toEqual(
      [],
    );
  });

  test('says where the reply was cut off, and has no tokens where it reports none', async () => {
    answering(bodies.chat({ finish_reason: 'length' }, { usage: undefined }));
    const step = stepOf(await run(clerkOn('openai chat'), 'Go'));
    expect([step.cutOff, 'tokens' in step]).toEqual(['length', false]);
  });

  test('counts every text and file of the request as sent', async () => {
    answering(bodies.chat());
    const content = [
      { type: 'text', text: 'Go' },
      { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
    ];
    const result = await run(
      posting({ model: 'm', messages: [{ role: 'user', content }], prediction: { content: 'hunter2' } }),
      'Go',
    );
    expect(result).toHavePrompted('agent', 'hunter2');
    expect(stepOf(result)).toMatchObject({ raw: true, files: [expect.any(String)], alsoSent: [expect.any(Number)] });
  });

  test("holds a script to its calls, although Gemini's client gives them ids of its own", async () => {
    const calls = (input) => [
      { tool: 'refund', input: { id: '7' } },
      { tool: 'refund', input, refused: true },
    ];
    const runWith = (input) =>
      run(clerkOn('google', { tools: { refund } }), 'Go', {
        transport: 'http',
        script: { clerk: [calls(input), 'Done.'] },
      });
    expect((await runWith({ id: 7 })).toolCalls.map(({ status }) => status)).toEqual(['ok', 'rejected']);
    await expect(runWith({ id: '8' })).rejects.toThrow('refused');
  });

  test('that a script fails is retried as one step, with the tokens of its answer', async () => {
    const script = { clerk: [{ error: { status: 500 } }, { text: 'Hi', usage: { prompt: 2, completion: 1 } }] };
    const result = await run(clerkOn('openai chat'), 'Go', { transport: 'http', script });
    const [activation] = activationsOf(result);
    expect(activation).toMatchObject({
      status: 'answered',
      work: [{ status: 'ok', errors: [expect.any(Error)], tokens: { total: 3 } }],
    });
    expect(activation).not.toHaveProperty('error');
  });

  test('rejects the run if the model answers without the script', async () => {
    const team = aiSdk.build({ name: 'clerk', brain: () => 'Own.' });
    await expect(run(team, 'Go', { transport: 'http', script: { clerk: ['Hi'] } })).rejects.toThrow(
      "clerk's model answered by itself, without an HTTP request that the script could answer. Remove `transport`",
    );
  });
});

describe("a model's middleware", () => {
  const runWith = (middleware, turns) => {
    const model = wrapLanguageModel({ model: ownModel(), middleware: { specificationVersion: 'v3', ...middleware } });
    return run(aiSdk.build({ name: 'clerk', model }), 'My pin is 4711', { script: { clerk: turns } });
  };
  const asking = (params, text) => ({ ...params, prompt: [{ role: 'user', content: [{ type: 'text', text }] }] });

  test('decides what counts as prompted', async () => {
    const result = await runWith({ transformParams: ({ params }) => asking(params, 'Scrubbed') }, ['Hi']);
    expect(result).toHavePrompted('clerk', 'Scrubbed');
    for (const text of ['4711', 'You are the clerk.']) expect(result).not.toHavePrompted('clerk', text);
  });

  test('that answers by itself has sent nothing, and needs no turn', async () => {
    const result = await runWith({ wrapGenerate: () => ownModel('Cached.').doGenerate({}) }, []);
    expect(result.text).toBe('Cached.');
    expect(result).not.toHavePrompted('clerk', '4711');
  });

  test('that calls the model twice has sent both prompts', async () => {
    const wrapGenerate = ({ model, params, doGenerate }) =>
      doGenerate().then(() => model.doGenerate(asking(params, 'Again')));
    const result = await runWith({ wrapGenerate }, ['One', 'Two']);
    for (const text of ['4711', 'Again']) expect(result).toHavePrompted('clerk', text);
  });
});

test("a failed step has the model's error, and so has its agent", async () => {
  const result = await run(aiSdk.build({ name: 'clerk' }), 'Go', {
    script: { clerk: [{ error: 'Down' }] },
    throwOnError: false,
  });
  const error = { message: 'Down' };
  expect(activationsOf(result)).toMatchObject([
    { status: 'failed', error, work: [{ status: 'error', errors: [error] }] },
  ]);
});

test('a model that streams can be left early, and is then closed', async () => {
  const closed = vi.fn();
  async function* getStreamedResponse() {
    try {
      yield { type: 'response_done', response: { id: 'r', output: 'No list' } };
    } finally {
      closed();
    }
  }
  await run(new Agent({ name: 'clerk', model: { getStreamedResponse } }), 'Go', {
    mode: 'stream',
    throwOnError: false,
  });
  expect(closed).toHaveBeenCalledOnce();
});
