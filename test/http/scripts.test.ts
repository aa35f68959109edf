import { run } from 'agent-matchers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { errorOf } from '../support/messages.ts';
import { clients, search, searching } from '../support/providers.ts';
import { serve } from '../support/server.ts';

const usage = { prompt: 10, completion: 5 };

describe.each(clients.flatMap((client) => ['generate', 'stream'].map((mode) => ({ ...client, mode }))))(
  '$name, in mode $mode',
  ({ framework, modelAt, mode }) => {
    async function go(spec, script, options) {
      const { url, requests } = await serve();
      const withModel = ({ subAgents = [], ...rest }) => ({
        ...rest,
        model: modelAt(url),
        subAgents: subAgents.map(withModel),
      });
      const team = framework.build(withModel({ name: 'clerk', tools: { search }, ...spec }));
      return run(team, 'Go', { script, mode, transport: 'http', ...options }).finally(() =>
        expect(requests).toEqual([]),
      );
    }

    test('a later turn keeps the history, though one script plays both', async () => {
      const script = { clerk: [searching('a'), 'Found.'] };
      const second = await go({}, script, { after: await go({}, script) });
      const clerk = ({ messages }) => messages.map(({ role }) => role[0]).join('');
      expect((await go({}, { clerk }, { after: second })).text).toBe('suatauatau');
    });

    test('the same script gives the same run as in process, with parallel calls, a sub-agent and usage', async () => {
      const delegate = framework.delegate?.('analyst', 'Count') ?? { delegate: 'analyst', input: 'Count' };
      const script = {
        clerk: [
          { calls: [searching('a'), searching('b')], text: 'Looking – ünïcode.', usage },
          { ...delegate, usage },
          { text: 'Done.', usage },
        ],
        analyst: [{ text: 'Twelve.', usage }],
      };
      const spec = { subAgents: [{ name: 'analyst' }] };
      const result = await go(spec, script);
      expect(result.outline()).toBe((await go(spec, script, { transport: 'memory' })).outline());
      expect(result).toHaveUsedTool('search', { times: 2 });
      expect([result.text, result.tokens]).toMatchObject(['Done.', { prompt: 40, completion: 20, total: 60 }]);
    });

    test('structured output, and a turn without usage reports none', async () => {
      const result = await go({ tools: {}, output: z.object({ n: z.number() }) }, { clerk: [{ output: { n: 4 } }] });
      expect([result.output, result.toolCalls]).toEqual([{ n: 4 }, []]);
      expect(result.steps[0].tokens).toBeUndefined();
    });

    test("the client's own retry handles a 429, in one step with an error", async () => {
      const timers = vi.spyOn(globalThis, 'setTimeout');
      onTestFinished(() => timers.mockRestore());
      const result = await go({}, { clerk: [{ error: { status: 429 } }, 'Done.'] });
      const waits = timers.mock.calls.map(([, ms]) => ms);
      // Longer timers are timeouts, which never fire.
      expect([waits.includes(1), waits.filter((ms) => ms > 100 && ms < 2500)]).toEqual([true, []]);
      expect([result.text, result.steps.length]).toEqual(['Done.', 1]);
      expect(() => expect(result).toHaveNoErrors()).toThrow(/with 1 error.*and was retried/s);
    });

    test("an error that is not retried fails the run with the client's own error", async () => {
      const error = await errorOf(go({}, { clerk: [{ error: { status: 401, message: 'Bad key' } }] }));
      expect(error.message).toContain('Bad key');
      expect(error.cause.statusCode ?? error.cause.status).toBe(401);
    });

    test.runIf(mode === 'stream')('a connection that drops in mid-stream', async () => {
      const result = await go({}, { clerk: [{ text: 'Otters are', disconnect: true }] }, { throwOnError: false });
      expect(result.status).toBe('failed');
    });

    test('malformed arguments are rejected', async () => {
      const result = await go(
        {},
        { clerk: [{ tool: 'search', rawInput: 'q: otters' }, 'Sorry.'] },
        { leftover: 'allow', throwOnError: false },
      );
      expect(result).not.toHaveUsedTool('search');
      expect(result).not.toHaveNoErrors();
    });

    test('the script stays strict', async () => {
      await expect(go({}, { clerk: [{ tool: 'search', input: { q: 1 } }, 'Done.'] })).rejects.toThrow(
        "the framework refused clerk's call",
      );
      await expect(go({}, { clerk: [searching('a')] })).rejects.toThrow('has no turn left');
    });
  },
);

test('50 runs at once, each on its own script', async () => {
  const { url } = await serve();
  const teams = clients.map(({ framework, modelAt }) =>
    framework.build({ name: 'clerk', tools: { search }, model: modelAt(url) }),
  );
  const results = await Promise.all(
    Array.from({ length: 50 }, (_, n) => {
      const script = { clerk: [{ ...searching(`q${n}`), delay: n % 7 }, `Done ${n}`] };
      return run(teams[n % teams.length], 'Go', { script, transport: 'http', mode: n % 2 ? 'stream' : 'generate' });
    }),
  );
  for (const [n, result] of results.entries())
    expect([result.text, result.toolCalls[0].output]).toEqual([`Done ${n}`, `About q${n}.`]);
});
