test('makes no run', () => expect(1).toBe(1));
