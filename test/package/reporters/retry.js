let attempts = 0;

test('retried', async () => {
  await run(desk, `attempt${++attempts}`);
  expect(attempts).toBe(2);
});
