import fc from 'fast-check';
import { expect, test } from 'vitest';
import { entryIndex } from '../../src/cassette/entry-index.ts';
import { storedQuery } from '../../src/cassette/masked-body.ts';
import { Masker } from '../../src/cassette/masker.ts';
import { RunSecrets } from '../../src/cassette/run-secrets.ts';
import { replayedResult, storedResult } from '../../src/cassette/stored-result.ts';
import { mask } from '../../src/trace/masking.ts';

const RULES = ['ssn', /\b\d{3}-\d{2}-6789\b/, /^CODE\n\w+$/, /\d{12}6789/];
const noise = fc.string({ unit: fc.constantFrom(...'ab 1"\\\n{}[]:,\'é'), maxLength: 8 });
const secret = fc.constantFrom(
  'SSN:\n123-45-6789',
  'CODE\nx6789',
  4111111111116789,
  { ssn: 'Ada 6789' },
  { '123-45-6789': 1 },
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(noise, secret, fc.integer({ min: 0, max: 99 }), fc.constant(null)),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(noise, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    fc
      .tuple(fc.constantFrom('', 'Found: ', 'A 5" card\n'), tie('value'), fc.constantFrom(0, 2))
      .map(([words, inner, indent]) => words + JSON.stringify([inner], null, indent)),
  ),
}));
const check = (holds) => fc.assert(fc.property(value, holds), { seed: 1, numRuns: 2000 });
const newSecrets = () => new RunSecrets(RULES, { credentials: [], values: [] });
const sending = (result) => ({
  method: 'POST',
  path: '/chat/completions',
  body: { messages: [{ role: 'tool', content: JSON.stringify({ result }) }] },
});

test('no secret is left in JSON, however deep within text it stands', () => {
  check((result) => void expect(mask(JSON.stringify([result]), RULES)).not.toContain('6789'));
});

test('a recorded request holds no secret, and matches with the live result and with the replayed one', () => {
  check((result) => {
    const secrets = newSecrets();
    const masker = new Masker(secrets);
    storedResult(result, masker);
    const [output, { query, ...kinds }] = [storedResult(result, masker), storedQuery(sending(result), secrets)];
    const entry = { agent: 'clerk', request: query, ...kinds };
    expect(JSON.stringify([entry, output])).not.toContain('6789');
    for (const sent of [result, replayedResult(output)])
      expect(entryIndex([entry]).find(sending(sent), newSecrets())?.entry).toBe(entry);
  });
});
