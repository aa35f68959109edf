import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes } from '../support/messages.ts';
import { contentRun, plainRun, reportedRun, soloRun } from '../support/runs.ts';
import { unreachableModel } from '../support/teams.ts';
import { gist, marked, relayRun, why } from './support.ts';

describe('toHaveOutput', () => {
  const outputs = (pattern) => (it) => it.toHaveOutput(pattern);
  const bothRun = () => reportedRun({ result: 'Four stars.', output: { stars: 4 } });

  test('a string or a RegExp looks in the text, also where there is structured output', async () => {
    const result = await bothRun();
    expect(why(passes(result, outputs(/^Four/)))).toBe('The text does match it:\n\n  "Four stars."');
    expect(why(fails(result, outputs('4')))).toBe(
      'The text does not contain it:\n\n  "Four stars."\n\nThe run has structured output. Match that with an object or a schema.',
    );
  });

  test('a predicate or a matcher gets the output where there is one, and else the text', async () => {
    expect(why(passes(await bothRun(), outputs(expect.any(Object))))).toBe(
      'The output does match it:\n\n  { stars: 4 }',
    );
    passes(
      await contentRun(),
      outputs((text) => text.startsWith('Otters')),
    );
  });

  test('a schema never gets the text, even one that is a function', async () => {
    const callable = Object.assign(() => true, { '~standard': z.string()['~standard'] });
    expect(fails(await run(() => 'Hi', 'Go'), outputs(callable))).toMatchInlineSnapshot(`
      expect(run).toHaveOutput([Schema])

      The run has no structured output. Its text is:

        "Hi"

      Run completed
          returned "Hi"
    `);
  });

  test('a match deep in a long text is quoted with what leads up to it', async () => {
    const quoted = async (lead, pattern) =>
      why(passes(await run(() => `${'.'.repeat(lead)}otter`, 'Go'), outputs(pattern))).split('\n  ')[1];
    for (const pattern of ['otter', /otter/]) {
      expect(await quoted(80, pattern)).toBe(`"${'.'.repeat(80)}otter"`);
      expect(await quoted(81, pattern)).toBe(`"…${'.'.repeat(40)}otter"`);
    }
  });
});

describe('toHavePrompted', () => {
  test.each([
    ['Be brief', 'its instructions'],
    ['Hello', 'a user message'],
    ['Welcome', 'an assistant message'],
  ])('finds "%s" in %s', async (pattern, place) => {
    const clerk = new ToolLoopAgent({ id: 'clerk', model: unreachableModel(), instructions: 'Be brief' });
    const prompt = [
      { role: 'user', content: 'Hello' },
      { role: 'assistant', content: 'Welcome' },
      { role: 'user', content: 'Go' },
    ];
    const result = await run(clerk, prompt, { script: { clerk: ['Done.'] } });
    expect(why(passes(result, (it) => it.toHavePrompted('clerk', pattern)))).toBe(
      `clerk's model was sent this in ${place}:\n\n  "${pattern}"`,
    );
  });

  test('finds a character that JSON writes as a code', async () => {
    const result = await soloRun([{ tool: 'read' }], { read: () => ({ log: 'a\u001bb' }) });
    passes(result, (it) => it.toHavePrompted('clerk', 'a\u001bb'));
  });

  test('points at the activation that was sent the text', async () => {
    expect(marked(passes(await contentRun(), (it) => it.toHavePrompted(/er$/, 'You are the writer')))).toEqual([
      'writer',
    ]);
  });

  test('shows a prompt without the space around it', async () => {
    const clerk = new ToolLoopAgent({ id: 'clerk', model: unreachableModel() });
    const result = await run(clerk, '\n  Go\n', { script: { clerk: ['Done.'] } });
    expect(why(fails(result, (it) => it.toHavePrompted('clerk', 'Stop')))).toBe(
      `In 1 step, clerk's model was sent no such text. Its last prompt:\n\n  user: "Go"`,
    );
  });
});

describe('toHaveSentMessage', () => {
  test('says so where there were no messages', async () => {
    expect(why(fails(await relayRun('ann'), (it) => it.toHaveSentMessage()))).toBe(
      'No message went from any agent to any agent.\nThe run has no messages.',
    );
  });

  test('counts the messages that missed', async () => {
    const result = await plainRun((on) => ['Hi', 'Bye'].map((text) => on.onMessage('ann', 'bob', text)));
    expect(gist(fails(result, (it) => it.toHaveSentMessage({ content: /Thanks/ })))).toEqual([
      'ann messaged bob 2 times, but the messages do not match /Thanks/:\n\n  "Hi"',
    ]);
  });

  test('points at the handoff between these two agents', async () => {
    const result = await relayRun('ann', 'bob', 'cy', 'ann', 'cy');
    const { text } = passes(result, (it) => it.toHaveSentMessage({ from: 'ann', to: 'cy' }));
    expect(text.match(/.*\n.*\n {2}> .*/g)).toEqual(['    ann\n      "Done."\n  >   → cy (by code)']);
  });
});
