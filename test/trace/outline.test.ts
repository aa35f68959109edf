import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { shown } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, soloRun } from '../support/runs.ts';

const orderRun = () =>
  soloRun(
    [{ text: 'Booking for ada@example.com.', tool: 'book', input: { user: { id: 7, mail: 'ada@example.com' } } }],
    {
      book: () => new Map([['id', 'A-17']]),
    },
  );

test('a run snapshots as its outline, also inside another value', async () => {
  expect(await contentRun()).toMatchInlineSnapshot(`
    Run completed
      coordinator
        → researcher
      researcher
        search({ q: "otters" }) = ["About otters."]
        → writer
      writer
        "Otters hold hands."
  `);
  expect({ saved: JSON.parse(JSON.stringify(await delegatingRun())) }).toMatchInlineSnapshot(`
    {
      "saved": Run completed
        manager
          ↳ analyst("Count the otters")
              search({ q: "otters" }) = ["About otters."]
              "I count 12."
          "There are 12 otters.",
    }
  `);
});

test('every kind of call and value', async () => {
  const cycle = { z: 1 };
  cycle.a = cycle;
  const values = [
    undefined,
    null,
    -0,
    1n,
    new Date(0),
    /a/g,
    new Set([2, 1]),
    Buffer.from('hi'),
    new RangeError('Far'),
    cycle,
    { 'odd key': 'line\nbreak' },
  ];
  const turns = [
    [{ tool: 'values' }, { tool: 'fail' }],
    { tool: 'ghost', refused: true },
    { handoff: 'nobody', refused: true },
  ];
  expect(
    await soloRun(turns, { values: () => values, fail: () => Promise.reject(new Error('Oops')) }),
  ).toMatchInlineSnapshot(`
    Run completed
      clerk
        in parallel:
          values({}) = [
            undefined,
            null,
            -0,
            1n,
            Date(1970-01-01T00:00:00.000Z),
            /a/g,
            Set { 1, 2 },
            Bytes(6869),
            RangeError("Far"),
            { a: [Circular], z: 1 },
            { "odd key": "line\\nbreak" },
          ]
          fail({}) threw "Oops"
        ghost({}) rejected: not available
        → nobody (rejected)
        "Done."
  `);
});

test('parts can be left out', async () => {
  expect(shown((await orderRun()).outline({ inputs: false, outputs: false, text: false }))).toMatchInlineSnapshot(`
    Run completed
      clerk
        book(…) = …
        …
  `);
});

test('keys and patterns can be masked', async () => {
  expect(shown((await orderRun()).outline({ redact: ['id', /\w+@\w+\.com/] }))).toMatchInlineSnapshot(`
    Run completed
      clerk
        "Booking for [redacted]."
        book({ user: { id: [redacted], mail: "[redacted]" } }) = Map { "id" => [redacted] }
        "Done."
  `);
});

test('a change at the end of a huge value changes the outline', async () => {
  const [a, b] = await Promise.all(['a', 'b'].map((end) => run(() => 'x'.repeat(50_000) + end, 'Go')));
  expect(a.outline()).not.toBe(b.outline());
  expect(a).toMatchInlineSnapshot(`
    Run completed
      returned "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx…" (50003 characters, sha256 1113d6569479f564)
  `);
});

test('a name cannot pass for a line of the outline', async () => {
  const result = await plainRun((on) => on.onToolUse('a\n  → b', 'x) = (\u001b[31m'), { result: '' });
  expect(result.outline().split('\n')).toEqual(['Run completed', '  "a\\n  → b"', '    "x) = (\\u001b[31m"()']);
});

test('bad options are refused', async () => {
  const result = await contentRun();
  expect(() => result.outline({ input: false })).toThrow('outline(): unknown option `input`. Did you mean `inputs`?');
  expect(() => result.outline({ redact: 'id' })).toThrow('must be a list of keys and RegExps');
});
