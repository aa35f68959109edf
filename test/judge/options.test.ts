import { run, trials } from 'agent-matchers';
import { expect, test } from 'vitest';
import { errorOf, shown } from '../support/messages.ts';
import { ownModel } from '../support/models.ts';

const model = ownModel('{"score": 1}');
const greeting = () => run(() => 'Hi', 'Go');
const MODEL = "`model` must be an AI SDK model, such as openai('gpt-5')";

test.each([
  [[7, { model }], 'The rubric must be text that says what a good answer does, but it is 7.'],
  [['Is kind'], `${MODEL}, but it is undefined.`],
  [['Is kind', { model: {} }], `${MODEL}, but it is {}.`],
  [['Is kind', { model, threshold: 7 }], '`threshold` must be a number above 0, up to 1, but it is 7.'],
  [['Is kind', { model, threshold: '1' }], '`threshold` must be a number above 0, up to 1, but it is "1".'],
  [['Is kind', { model }, 1], 'This matcher takes at most two arguments, but it got 3.'],
])('misuse says what is wrong: %#', async (args, text) => {
  const { message } = await errorOf(expect(await greeting()).toSatisfyRubric(...args));
  expect(message).toBe(`expect(run).toSatisfyRubric(${JSON.stringify(args[0])})\n\n${text}`);
});

test('a threshold may be 1, and a grade may come without reasoning', async () => {
  const { message } = await errorOf(expect(await greeting()).not.toSatisfyRubric('Is kind', { model, threshold: 1 }));
  expect(shown(message)).toMatchInlineSnapshot(`
    expect(run).not.toSatisfyRubric("Is kind")

    The judge gave 1, which is not below the threshold of 1:

      (no reasoning)

    Run completed
        returned "Hi"
  `);
});

test("the model's own error stays reachable as a cause", async () => {
  const cause = new Error('Overloaded');
  const error = await errorOf(expect(await greeting()).toSatisfyRubric('Is kind', { model: ownModel(cause) }));
  expect(error.cause.cause).toBe(cause);
});

test('a judge that is awaited is no misuse in a trial', async () => {
  const trial = async () => expect(await greeting()).toSatisfyRubric('Is kind', { model });
  expect(await trials(trial, { count: 2 })).toPassAtRate(1);
});
