const { createDeepAgentsAdapter, RunError, run } = require('agent-matchers');
const { system } = require('../system.cjs');

afterEach(() => jest.useRealTimers());

test('a plain system passes, fails and snapshots', async () => {
  const result = await run(system, 'Refund order 7');
  expect(result).toHandoffTo('billing');
  expect(result).toHaveUsedTool('lookup', { input: expect.objectContaining({ ids: new Set([7]) }) });
  expect(result).not.toHaveUsedTool('lookup', { input: { ids: new Set([8]) } });
  expect(() => expect(result).toBeAnsweredBy('triage')).toThrow('expect(run).toBeAnsweredBy("triage")');
  expect(() => expect(result).not.toHandoffTo('biling')).toThrow('did you mean billing');
  expect(result).toMatchInlineSnapshot(`
    Run completed
      triage
        lookup({ ids: Set { 7 } })
        "It is a refund."
        → billing (by code)
      billing
        "Refunded."
  `);
  await expect(createDeepAgentsAdapter(system).generate({ prompt: 'Go' })).resolves.toBeAnsweredBy('billing');
});

test('a timeout fires under fake timers', async () => {
  jest.useFakeTimers();
  await expect(run({ invoke: () => new Promise(() => {}) }, 'Go', { timeout: 5 })).rejects.toBeInstanceOf(RunError);
});
