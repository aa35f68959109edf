import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { chat } from '../../src/http/formats/chat.ts';
import { intercept } from '../../src/support/intercept.ts';
import { clients } from '../support/providers.ts';
import { serve } from '../support/server.ts';

test('intercept() fails for a method that is missing or frozen, and wraps any other once', () => {
  const double = (proceed, args) => 2 * proceed(...args);
  const target = { value: 1, method: () => 1 };
  expect([intercept(target, 'absent', double), intercept(target, 'value', double)]).toEqual([false, false]);
  expect(intercept(Object.freeze({ method: () => 1 }), 'method', double)).toBe(false);
  expect([intercept(target, 'method', double), intercept(target, 'method', double), target.method()]).toEqual([
    true,
    true,
    2,
  ]);
});

describe.each(clients.filter(({ name }) => /chat|groq|ChatOpenAI in/.test(name)))(
  'tokens with $name',
  ({ framework, modelAt }) => {
    const runWith = async (usage) => {
      const { url } = await serve(() => ({ ...chat.body({ id: 'r', model: 'm', text: 'Hi', calls: [] }), usage }));
      return run(framework.build({ name: 'solo', model: modelAt(url) }), 'Go');
    };

    test('are what the provider reports', async () => {
      const { steps } = await runWith({ prompt_tokens: 3, completion_tokens: 2, total_tokens: 5 });
      expect(steps[0].tokens).toMatchObject({ prompt: 3, completion: 2, total: 5 });
    });

    test.each([undefined, { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 }])(
      'are unknown for %j',
      async (usage) => {
        const result = await runWith(usage);
        expect(() => expect(result).toFinishWithin({ tokens: 9 })).toThrow('reported no tokens');
      },
    );

    test.each(['memory', 'http'])("are a script's own zeros, with the transport %s", async (transport) => {
      const script = { solo: [{ text: 'Hi', usage: { prompt: 0, completion: 0 } }] };
      const team = framework.build({ name: 'solo', model: modelAt('http://127.0.0.1:9') });
      expect(await run(team, 'Go', { script, transport })).toFinishWithin({ tokens: 0 });
    });
  },
);
