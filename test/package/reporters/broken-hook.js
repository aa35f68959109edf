beforeAll(async () => {
  expect(await run(desk, 'set_up')).toBeAnsweredBy('triage');
});

test('never starts', () => {});
