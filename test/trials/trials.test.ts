import { readFileSync } from 'node:fs';
import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { run, trials } from 'agent-matchers';
import { afterEach, expect, test, vi } from 'vitest';
import { lowerBound, trialsNeeded } from '../../src/trials/statistics.ts';
import { asTest } from '../cassette/as-test.ts';
import { errorOf, fails, passes, throws } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { ownModel } from '../support/models.ts';
import { sdkModels } from '../support/providers.ts';
import { contentScript, contentTeam, member } from '../support/teams.ts';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

const batch = (passed, count) => trials((index) => index < passed, { count });

// A two-sided 95% interval's lower end is the one-sided bound at 97.5%. Newcombe (1998), "Two-sided confidence
// intervals for the single proportion", Statistics in Medicine 17, gives the first four for Clopper-Pearson.
test.each([
  [81, 263, 0.2527],
  [15, 148, 0.0578],
  [0, 20, 0],
  [1, 29, 0.0009],
  [5, 10, 0.1871],
])('the exact lower bound for %i of %i is %d', (passed, count, bound) => {
  expect(lowerBound(passed, count, 0.975)).toBeCloseTo(bound, 4);
});

test('the bound has its closed form where all pass, or one does, also for many trials', () => {
  for (const count of [1, 20, 5000]) {
    expect(lowerBound(count, count, 0.95)).toBeCloseTo(0.05 ** (1 / count), 10);
    expect(lowerBound(1, count, 0.95)).toBeCloseTo(1 - 0.95 ** (1 / count), 10);
  }
  // The sample sizes of the success-run theorem.
  expect([trialsNeeded(0.9, 0.9), trialsNeeded(0.9, 0.95), trialsNeeded(0.95, 0.95), trialsNeeded(0.99, 0.95)]).toEqual(
    [22, 29, 59, 299],
  );
});

test('pass@k and pass^k are the shares of all subsets of k trials', async () => {
  const result = await batch(4, 7);
  const subsets = Array.from({ length: 2 ** 7 }, (_, bits) =>
    [0, 1, 2, 3, 4, 5, 6].filter((index) => bits & (1 << index)),
  );
  for (let k = 1; k <= 7; k++) {
    const ofSize = subsets.filter((subset) => subset.length === k);
    const share = (method) => ofSize.filter((subset) => subset[method]((index) => index < 4)).length / ofSize.length;
    expect(result.passAt(k)).toBeCloseTo(share('some'), 12);
    expect(result.passAll(k)).toBeCloseTo(share('every'), 12);
  }
  for (const k of [8, 0, 1.5])
    for (const method of ['passAt', 'passAll'])
      expect(() => result[method](k)).toThrow('from 1 to the count of trials, 7');
});

test('the observed rate, and the bound', async () => {
  const result = await batch(18, 20);
  expect(result).toMatchObject({ count: 20, passed: 18, rate: 0.9, failures: [{ index: 18 }, { index: 19 }] });
  expect(passes(result, (it) => it.toPassAtRate(0.9))).toMatchInlineSnapshot(`
    expect(trials).not.toPassAtRate(0.9)

    18 of 20 trials passed (90%). That is not below 90%.

    2 trials (18, 19) failed like this:

      The trial returned false.
  `);
  fails(result, (it) => it.toPassAtRate(0.91));
  passes(result, (it) => it.toPassAtRate(0.71, { confidence: 0.95 }));
  expect(fails(result, (it) => it.toPassAtRate(0.72, { confidence: 0.95 })).text).not.toContain('too small');
  expect(fails(await batch(10, 10), (it) => it.toPassAtRate(0.8, { confidence: 0.95 }))).toMatchInlineSnapshot(`
    expect(trials).toPassAtRate(0.8, { confidence: 0.95 })

    10 of 10 trials passed (100%). With 95% confidence, the true rate is at least 74.11%. That is below 80%.
    A count of 10 is too small ever to show that, even if all pass. It takes at least 14 trials.
  `);
  expect(fails(await batch(10, 10), (it) => it.toPassAtRate(1, { confidence: 0.95 })).text).toContain(
    'No number of trials',
  );
});

test('a failure groups the trials by cause and by path, with one trace each', async () => {
  const scripts = [
    contentScript,
    { coordinator: ['I do it myself.'] },
    { coordinator: [{ handoff: 'researcher' }], researcher: ['No.'] },
    { coordinator: [{ error: 'Overloaded' }] },
    { coordinator: ['Other words.'] },
    { ...contentScript, writer: ['Beavers.'] },
  ];
  const result = await trials(
    async (index) => {
      const trial = await run(contentTeam(), 'Go', { script: scripts[index] });
      expect(trial).toHandoffTo('writer');
      expect(trial.text).toContain('Otters');
    },
    { count: 6, concurrency: 3 },
  );
  expect(fails(result, (it) => it.toPassAtRate(0.5))).toMatchInlineSnapshot(`
    expect(trials).toPassAtRate(0.5)

    1 of 6 trials passed (16.66%). That is below 50%.

    2 trials (1, 4) failed like this:

      expect(run).toHandoffTo("writer")

      Nothing handed off to writer.
      coordinator answered instead: "I do it myself."

      Run completed in 1 step
        > coordinator
            "I do it myself."

    1 trial (2) failed like this:

      expect(run).toHandoffTo("writer")

      Nothing handed off to writer.
      Handoffs: coordinator → researcher.
      researcher answered instead: "No."

      Run completed in 2 steps
          coordinator
            → researcher
        > researcher
            "No."

    1 trial (3) failed like this:

      The run failed in coordinator: Overloaded

      Run failed after 1 step
        > coordinator
            failed: "Overloaded"

    1 trial (5) failed like this:

      expected 'Beavers.' to contain 'Otters'

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Beavers."
  `);
});

test('no more than `concurrency` run at once', async () => {
  let [now, most] = [0, 0];
  await trials(
    async () => {
      most = Math.max(most, ++now);
      await sleep(1);
      now--;
    },
    { count: 10, concurrency: 4 },
  );
  expect(most).toBe(4);
});

test.each([
  ['a script error', () => run(contentTeam(), 'Go', { script: {} }), 'the script has no entry'],
  [
    'a cassette miss',
    () => run(member('a', { model: sdkModels.groq('http://127.0.0.1:9') }), 'Go', { cassette: cassettePath() }),
    'there is no cassette',
  ],
  [
    'a misspelt option',
    async () => expect(await run(contentTeam(), 'Go', { script: contentScript })).toHandoffTo('writer', { form: 'x' }),
    'Unknown option `form`',
  ],
  ['a misspelt matcher', () => expect(1).toHandofTo('writer'), 'Invalid Chai property: toHandofTo'],
])('%s aborts the trials', async (_name, mistake, message) => {
  const trial = vi.fn(mistake);
  await expect(trials(trial, { count: 5 })).rejects.toThrow(message);
  expect(trial).toHaveBeenCalledOnce();
});

test('misuse', async () => {
  const result = await batch(1, 1);
  for (const args of [[0], [90], [], [0.5, { confidence: 95 }], [0.5, { confidance: 0.9 }]])
    throws(result, (it) => it.toPassAtRate(...args), /The rate must be|`confidence`/);
  expect(throws(batch(1, 1), (it) => it.toPassAtRate(1)).text).toContain('did you forget await?');
  throws({ ...result }, (it) => it.toPassAtRate(1), 'Pass the result of');
  for (const options of [undefined, { count: 0 }, { count: 2, concurency: 2 }])
    expect((await errorOf(trials(() => {}, options))).name).toBe('UsageError');
});

test('five trials are five recordings, and each replays its own', async () => {
  const server = await modelServer(({ count }) => `Reply ${count}`);
  const [team, path] = [member('a', { model: sdkModels.groq(server.url) }), cassettePath()];
  const textsWith = async (record, concurrency) => {
    const texts = [];
    asTest('a');
    await trials(
      async (index) => {
        texts[index] = (await run(team, 'Go', { cassette: { path, record } })).text;
      },
      { count: 5, concurrency },
    );
    return texts;
  };
  await textsWith('missing', 5);
  const recorded = await textsWith('all', 5);
  expect([await textsWith('none', 2), new Set(recorded).size, server.requests.length]).toEqual([recorded, 5, 10]);
  expect(JSON.parse(readFileSync(path, 'utf8')).requests.map(({ trial }) => trial)).toEqual([undefined, 1, 2, 3, 4]);
});

test.each([
  ['true', ['trials: 2 of 5 done, 1 failed\n', 'trials: 4 of 5 done, 1 failed\n']],
  ['', []],
])('a slow batch shows its progress on a terminal only: %s', async (isTerminal, lines) => {
  vi.stubEnv('FORCE_TTY', isTerminal);
  const [now, write] = [
    vi.spyOn(performance, 'now').mockReturnValue(0),
    vi.spyOn(process.stderr, 'write').mockReturnValue(true),
  ];
  await trials((index) => now.mockReturnValue((index + 1) * 1500) && index > 0, { count: 5 });
  expect(write.mock.calls.flat()).toEqual(lines);
});

test('misuse aborts the batch from behind .resolves too', async () => {
  const trial = () => expect(run(contentTeam(), 'Go', { scrpt: {} })).resolves.toHaveOutput('x');
  await expect(trials(trial, { count: 2 })).rejects.toThrow(/^run\(\).*scrpt/);
});

test('a judge that is not awaited aborts the batch', async () => {
  const result = await run(contentTeam(), 'Go', { script: contentScript });
  let verdict;
  const trial = () => {
    verdict = expect(result).toSatisfyRubric('Is kind', { model: ownModel('{"score": 1}') });
  };
  await expect(trials(trial, { count: 2 })).rejects.toThrow('A trial ended before its judge did');
  await verdict;
});

test('no trial starts once the signal has aborted', async () => {
  const controller = new AbortController();
  const trial = vi.fn(() => controller.abort(new Error('Out of time')));
  await expect(trials(trial, { count: 5, signal: controller.signal })).rejects.toThrow('Out of time');
  expect(trial).toHaveBeenCalledOnce();
});
