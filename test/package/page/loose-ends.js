// Failures that the runners tie loosely to a run, or not at all. page-statuses.mjs puts each runner's imports above them.
const tool = (execute) => ({ inputSchema: jsonSchema({ type: 'object' }), execute });
const clerk = new ToolLoopAgent({
  id: 'clerk',
  model: 'openai/gpt-5',
  tools: { lookup: tool(() => 'Found.'), hang: tool(() => new Promise(() => {})) },
});
const ask = (prompt, ...turns) => run(clerk, prompt, { script: { clerk: [...turns, 'Done.'] } });

test('keeps its outline', async () => {
  const changed = await ask('Changed', { tool: 'lookup', input: { order: 2 } });
  await ask('Other');
  expect(changed.outline()).toMatchInlineSnapshot(`
    "Run completed
      clerk
        lookup({ order: 1 }) = "Found."
        "Done.""
  `);
}, 60_000);

test('compares a text', async () => {
  await ask('One');
  expect((await ask('Two')).text).toBe('Bye.');
});

test('throws at once', () => {
  throw new Error('No.');
});

describe('a slow hook', () => {
  beforeAll(() => ask('In a hook', { tool: 'hang' }), 1000);

  test('waits for it', () => {});
});

describe('at once', () => {
  test.concurrent('a slow model', () => ask('Slow', { text: 'Late.', delay: 200_000 }), 1000);
});
