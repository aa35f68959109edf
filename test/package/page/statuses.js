// Tests of every status, for both runners. page.mjs puts each runner's imports above them.
const tool = (execute) => ({ inputSchema: jsonSchema({ type: 'object' }), execute });
const clerk = new ToolLoopAgent({
  id: 'clerk',
  model: 'openai/gpt-5',
  tools: {
    lookup: tool(({ order }) => (order === 0 ? Promise.reject(new Error('No such order')) : 'Found.')),
    refund: tool(() => 'Refunded.'),
    dump: tool(() => ({
      rows: Array.from({ length: 500 }, (_, id) => ({ id, note: `Row number ${id}` })),
      log: 'a\nb',
    })),
    slow: tool(() => new Promise((resolve) => setTimeout(resolve, 400, 'Late.'))),
    hang: tool(() => new Promise(() => {})),
  },
});
const call = (name, input = {}) => ({ tool: name, input });
const ask = (prompt, ...turns) => run(clerk, prompt, { script: { clerk: [...turns, 'Done.'] }, timeout: Infinity });

let early;
beforeAll(async () => {
  early = await ask('Early', call('refund'));
}, 60_000);

test('a failed payment is handled', async () => {
  await ask('שלום עולם');
  await ask('Pay', call('slow'), call('dump', { text: `${'x'.repeat(30_000)}THE END` }));
});

test('makes no run', () => {});

test.skip('is skipped', () => {});

test('throws before a run', () => {
  expect({ total: 1, password: 'hunter2-hunter2' }).toEqual({ total: 2 });
});

test('times out', () => ask('Hang', call('lookup'), call('hang')), 1000);

test('never refunds', async () => {
  const lookups = Array.from({ length: 10 }, (_, order) => call('lookup', { order }));
  await ask('First', call('refund'));
  const second = await ask('Second', ...lookups, call('refund'));
  await ask('Third');
  expect(second).not.toHaveUsedTool('refund');
});

test('keeps its snapshot', async () => {
  const changed = await ask('Changed', call('lookup', { order: 2 }));
  await ask('Other');
  expect(changed).toMatchInlineSnapshot(`
    Run completed
      clerk
        lookup({ order: 1 }) = "Found."
        "Done."
  `);
});

test('refunds in no turn', async () => {
  const script = { clerk: ['Hello.', call('refund'), 'Refunded.', 'Bye.'] };
  const chat = await converse(clerk, ['Hi', 'Refund it', 'Thanks'], { script });
  expect(chat.turns[1]).toHaveUsedTool('lookup');
});

test('judges the run of a hook', () => {
  expect(early).not.toHaveUsedTool('refund');
});

test.each([
  ['Good twin', []],
  ['Bad twin', [call('refund')]],
])('twice', async (prompt, turns) => {
  expect(await ask(prompt, ...turns)).not.toHaveUsedTool('refund');
});
