test('runs a plain function', () => run(() => 'Nobody.', 'Go'));
