import { expect, test } from 'vitest';
import { mask } from '../../src/trace/masking.ts';

test('a match that spans a key and its value masks both', () => {
  expect(mask('{"password": "hunter2hunter2"}', [/password.*/])).toBe('{"[redacted]');
});

test('a RegExp sees a string in JSON without its escapes', () => {
  expect(mask('{"note":"pin\\n1234","n":1}', [/pin\s\d+/])).toBe('{"note":"[redacted]","n":1}');
});

test('rules that overlap mask all that either matches, in any order', () => {
  const rules = [/\d{4}/, /card \d+ of \w+/];
  expect([mask('card 4111 of Ada.', rules), mask('card 4111 of Ada.', rules.toReversed())]).toEqual([
    '[redacted].',
    '[redacted].',
  ]);
});
