// The tests whose report page.mjs opens. One of them fails on purpose.
import { writeFileSync } from 'node:fs';
import { agent, generate } from '@deepagents/agent';
import { run, toMermaid } from 'agent-matchers';
import { tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { MARKUP } from './markup.mjs';

const member = (name, config) =>
  agent({ name, model: new MockLanguageModelV3(), prompt: `You are the ${name}.`, ...config });
const tools = (...names) =>
  Object.fromEntries(names.map((name) => [name, tool({ inputSchema: z.looseObject({}), execute: () => 'Found.' })]));

const writer = member('writer');
const billing = member('billing', { tools: tools('refund') });
const researcher = member('researcher', { tools: tools('search', 'browse'), handoffs: [writer] });
const team = member('coordinator', { handoffs: [researcher, writer, billing] });

const research = (input, answer = 'Otters hold hands.') => ({
  coordinator: [{ handoff: 'researcher' }],
  researcher: [{ tool: 'search', input }, { handoff: 'writer' }],
  writer: [answer],
});
const diagrams = { team: toMermaid(team) };

test('research reaches the writer', async () => {
  const script = research({ q: 'otters', password: 'hunter2-hunter2' }, 'Your card is 4111-1111.');
  expect(await run(team, 'Write about otters', { script })).toHandoffTo('writer');
});

test('notes are taken in parallel', async () => {
  const [diet, sleep] = [member('diet'), member('sleep')];
  const notes = (prompt) => Promise.all([generate(diet, prompt, {}), generate(sleep, prompt, {})]);
  const result = await run(notes, 'Take notes', { script: { diet: ['Fish.'], sleep: ['Afloat.'] } });
  expect(result).toHaveInvolvedAgents(['diet', 'sleep']);
  diagrams.parallel = toMermaid(result);
});

test(`markup ${MARKUP}`, async () => {
  const result = await run(team, MARKUP, { script: research({ q: MARKUP }, MARKUP) });
  expect(result).toHaveOutput(MARKUP);
  diagrams.markupRun = toMermaid(result);
  diagrams.markupTeam = toMermaid(member('end', { tools: tools(MARKUP) }));
  writeFileSync('diagrams.json', JSON.stringify(diagrams));
});

test('the archive answers', async () => {
  const search = () => Promise.reject(new Error('The archive is down'));
  const result = await run(team, 'Write about beavers', { script: research({ q: 'beavers' }), tools: { search } });
  expect(result).toHaveNoErrors();
});

test.runIf(process.env.MANY_RUNS).each(Array.from({ length: 1996 }, (_, index) => index))('topic %i', async (index) => {
  expect(await run(team, `Topic ${index}`, { script: research({ q: index }) })).toHandoffTo('writer');
});
