describe('together', () => {
  const names = ['a', 'b', 'c'];
  let waiting = names.length;
  let release;
  const allStarted = new Promise((resolve) => {
    release = resolve;
  });

  for (const name of names) {
    test.concurrent(name, async () => {
      await run(desk, `${name}1`);
      if (--waiting === 0) release();
      await allStarted;
      await run(desk, `${name}2`);
    });
  }
});
