test('fails', async () => {
  expect(await run(desk, 'wrong')).toBeAnsweredBy('triage');
});
