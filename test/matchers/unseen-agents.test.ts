import { run } from 'agent-matchers';
import { generateObject } from 'ai';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { officialClient, sdkModels } from '../support/providers.ts';

const ask = async (content) => {
  const messages = [{ role: 'user', content }];
  return (await officialClient('http://127.0.0.1:9').chat.completions.create({ model: 'gpt-5', messages })).choices[0]
    .message.content;
};
const script = { agent: () => 'Billing.' };
const routed = await run(async (prompt) => ask(await ask(prompt)), 'Refund it', { script });

test('a question on an agent that a raw client may have run says why it has no answer', () => {
  expect(throws(routed, (it) => it.toHandoffTo('billing'))).toMatchInlineSnapshot(`
    expect(run).toHandoffTo("billing")

    It is unknown whether billing ran. Code that no driver sees called a model, through a raw client or another framework. Its agents have no names here. Pass \`agents\` to run() with a name for each, as in \`agents: { billing: 'a part of its instructions' }\`.

    Run completed in 2 steps
      > agent
          "Billing."
      > agent
          "Billing."
  `);
});

test.each([
  (it) => it.toDelegateTo('billing'),
  (it) => it.toDelegateTo(/./),
  (it) => it.toHandoffTo(/bill/),
  (it) => it.toHandoffTo('agent', { times: 0 }),
  (it) => it.toHaveInvolvedAgents(['billing']),
  (it) => it.toHaveInvolvedAgents([/bill/]),
  (it) => it.toFollowTrajectory([{ handoff: /./ }]),
  (it) => it.toHaveSentMessage(),
  (it) => it.toHavePrompted('billing', 'Billing.'),
  (it) => it.toBeAnsweredBy('billing'),
  (it) => it.toFinishWithin({ handoffs: 0 }),
  (it) => it.toFinishWithin({ steps: 0, by: 'billing' }),
])('%s throws', (assert) => {
  expect(throws(routed, assert).text).toContain('Code that no driver sees called a model');
});

test('what was seen is still answered', async () => {
  passes(routed, (it) => it.toHaveInvolvedAgents(['agent']));
  passes(routed, (it) => it.toFinishWithin({ steps: 2 }));
  fails(await run(ask, 'Hi', { script }), (it) => it.toHandoffTo(/./));

  const writer = aiSdk.build({ name: 'writer' });
  const mixed = await run(async (prompt) => aiSdk.ask(writer, await ask(prompt)), 'Hi', {
    script: { ...script, writer: ['Done.'] },
  });
  passes(mixed, (it) => it.toHandoffTo('writer', { times: 1 }));
  fails(mixed, (it) => it.toDelegateTo('writer'));
});

test.each(['openai chat', 'anthropic'])('generateObject on %s hides no agent', async (provider) => {
  const model = sdkModels[provider]('http://127.0.0.1:9');
  const writer = aiSdk.build({ name: 'writer' });
  const route = async (prompt) => {
    await generateObject({ model, prompt, schema: z.object({ to: z.string() }) });
    return aiSdk.ask(writer, prompt);
  };
  const result = await run(route, 'Hi', { script: { agent: [{ output: { to: 'writer' } }], writer: ['Done.'] } });
  fails(result, (it) => it.toHandoffTo('billing'));
});
