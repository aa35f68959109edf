import { expect, test } from 'vitest';
import { mask } from '../../src/trace/masking.ts';

test('a rule masks a value in JSON text, and leaves the JSON around it whole', () => {
  expect(mask('{"to":"ada@example.com","n":1}', [/\S+@example\.com/])).toBe('{"to":"[redacted]","n":1}');
});

test('rules that overlap mask all that either matches, in any order', () => {
  const rules = [/\d{4}/, /card \d+ of \w+/];
  expect([mask('card 4111 of Ada.', rules), mask('card 4111 of Ada.', rules.toReversed())]).toEqual([
    '[redacted].',
    '[redacted].',
  ]);
});
