import { expect, test } from 'vitest';
import { namesByInstructions } from '../../src/drivers/kit/requests-only.ts';

test('a request has the name of the one agent whose instructions it holds, and of several the longest', () => {
  const patterns = namesByInstructions([
    ['short', 'Help.'],
    ['long', 'Help. Refund.'],
    ['twin', 'Write.'],
    ['other twin', 'Write.'],
    ['dynamic', () => 'Rate.'],
    ['silent', ''],
  ]);
  const namesOf = (instructions) => Object.keys(patterns).filter((name) => patterns[name]({ instructions }));
  expect(['Help.', 'Help. Refund.\nToday is Monday.', 'Write.', 'Rate.', ''].map(namesOf)).toEqual([
    ['short'],
    ['long'],
    [],
    [],
    [],
  ]);
});
