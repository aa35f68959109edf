// Earlier releases of Jest lack this function.
if (process.env.HIDES_IDENTITY) beforeAll(() => expect.setState({ currentTestIdentity: undefined }));

for (const tool of ['passing', 'failing'])
  test.concurrent('together', async () => {
    await run(desk, tool);
    expect(tool).toBe('passing');
  });

for (const tool of ['third', 'fourth']) test('in turn', () => run(desk, tool));
