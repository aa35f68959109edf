// The getters on Object.prototype also fire where the app itself reads an option that it left out.
import { run } from 'agent-matchers';
import { generateText } from 'ai';
import { expect, test } from 'vitest';
import { ownModel } from '../../support/models.ts';

const KEYS = ['experimental_activeTools', 'experimental_output', 'experimental_sandbox', 'experimental_repairText'];
const read = (options) => KEYS.map((key) => options[key]);
const settingsWith = (rest) => ({ model: ownModel('Done.'), onStepFinish() {}, prepareStep() {}, ...rest });

test("the app's settings stay as they are when it reads an unset option", async () => {
  const settings = settingsWith({});
  const before = Object.getOwnPropertyDescriptors(settings);
  let during;
  await run(() => {
    read(settings);
    during = Object.getOwnPropertyDescriptors(settings);
  }, 'Go');
  expect(during).toEqual(before);
});

test("a call's options are put back where no call follows the read, and can be assigned at once", async () => {
  const options = settingsWith({ prompt: 'Go' });
  const before = Object.getOwnPropertyDescriptors(options);
  const prepareStep = () => {};
  await run(() => {
    read(options);
    options.prepareStep = prepareStep;
  }, 'Go');
  expect(Object.getOwnPropertyDescriptors(options)).toEqual({
    ...before,
    prepareStep: { ...before.prepareStep, value: prepareStep },
  });
});

test('a second run on those settings keeps the agent that their callback starts', async () => {
  const model = ownModel('Done.');
  const settings = { model, onStepFinish: () => generateText({ model, prompt: 'Check' }) };
  const team = async (prompt) => {
    const { text } = await generateText({ ...settings, prompt });
    read(settings);
    return text;
  };
  const [first, second] = [await run(team, 'Go'), await run(team, 'Go')];
  expect([first.steps.length, second.steps.length]).toEqual([2, 2]);
});
