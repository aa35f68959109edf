test('other processes', async () => {
  const texts = await require('./case.cjs')(require('agent-matchers'), require('agent-matchers/server'));
  expect(texts).toEqual(['Done. 1', 'Done. 1']);
});
