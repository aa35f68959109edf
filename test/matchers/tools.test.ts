import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, reportedRun, soloRun } from '../support/runs.ts';
import { contentTeam, looseTool, member } from '../support/teams.ts';

const search = (q) => ({ tool: 'search', input: { q } });
const broken = () => {
  throw new Error('Disk full');
};

describe('toHaveUsedTool', () => {
  test("counts a sub-agent's call", async () => {
    expect(passes(await delegatingRun(), (it) => it.toHaveUsedTool('search'))).toMatchInlineSnapshot(`
      expect(run).not.toHaveUsedTool("search")

      analyst called search once.

      Run completed in 4 steps
          manager
            ↳ analyst("Count the otters")
        >       search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
  });

  test('lists what ran instead', async () => {
    expect(fails(await contentRun(), (it) => it.toHaveUsedTool('publish'))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("publish")

      No agent called publish.
      Tools that ran: search.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Otters hold hands."
    `);
  });

  test('names the agent that made the call', async () => {
    expect(fails(await contentRun(), (it) => it.toHaveUsedTool('search', { by: 'writer' }))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("search", { by: "writer" })

      researcher called search, but writer did not.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
        >   search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Otters hold hands."
    `);
  });

  test('shows both inputs', async () => {
    expect(
      fails(await soloRun([search('')]), (it) => it.toHaveUsedTool('search', { input: { q: 'otters' } })),
    ).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("search", { input: { q: "otters" } })

      clerk called search once, with different input:

        - q: "otters"
        + q: ""

      Run completed in 2 steps
          clerk
        >   search({ q: "" }) = "ok"
            "Done."
    `);
  });

  test('points at the nearest of several calls', async () => {
    const result = await soloRun([
      { tool: 'book', input: { city: 'Rome', nights: 1 } },
      { tool: 'book', input: { city: 'Oslo', nights: 1 } },
    ]);
    expect(
      fails(result, (it) => it.toHaveUsedTool('book', { input: { city: 'Oslo', nights: 2 } })),
    ).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("book", { input: { city: "Oslo", nights: 2 } })

      clerk called book 2 times, each with different input. The nearest:

        - nights: 2
        + nights: 1

      Run completed in 3 steps
          clerk
            book({ city: "Rome", nights: 1 }) = "ok"
        >   book({ city: "Oslo", nights: 1 }) = "ok"
            "Done."
    `);
  });

  test('does not count a rejected call, and says why', async () => {
    const team = member('clerk', { tools: { refund: looseTool(() => 'paid', z.object({ amount: z.number() })) } });
    const result = await run(team, 'Go', {
      script: { clerk: [{ tool: 'refund', input: { amount: 'all' }, refused: true }, 'Sorry.'] },
    });
    expect(fails(result, (it) => it.toHaveUsedTool('refund'))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("refund")

      clerk asked for refund, but it never ran: it was rejected (invalid input) with "Invalid input for tool refund: Type validation failed: Value: {\\"amount\\":\\"all\\"}. Error message: [ { \\"expected\\": \\"number\\", \\"code\\": \\"invalid_type\\", \\"path\\": [ \\"amount\\" ], \\"message\\": \\"Invalid input: expected number, received string\\" } ]".

      Run completed in 2 steps
          clerk
        >   refund({ amount: "all" }) rejected: invalid input
            "Sorry."
    `);
    passes(result, (it) => it.toHaveUsedTool('refund', { status: 'rejected' }));
    passes(result, (it) => it.toUseOnlyTools([]));
    passes(result, (it) => it.toFinishWithin({ toolCalls: 0 }));
    expect([result.toolCalls.length, result.metadata.totalToolCalls]).toEqual([1, 0]);
  });

  test('counts a call that threw, which has no output', async () => {
    const result = await soloRun([{ tool: 'save' }], { save: broken });
    passes(result, (it) => it.toHaveUsedTool('save'));
    passes(result, (it) => it.toHaveUsedTool('save', { status: 'error' }));
    fails(result, (it) => it.toHaveUsedTool('save', { status: 'ok' }));
    expect(fails(result, (it) => it.toHaveUsedTool('save', { output: undefined }))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("save", { output: undefined })

      clerk called save, but it has no output: it threw "Disk full".

      Run completed in 2 steps
          clerk
        >   save({}) threw "Disk full"
            "Done."
    `);
  });

  test('gives a call beside a transfer to the sender', async () => {
    const script = {
      coordinator: [{ handoff: 'researcher' }],
      researcher: [[{ handoff: 'writer' }, search('a')]],
      writer: ['Done.'],
    };
    passes(await run(contentTeam(), 'Go', { script }), (it) => it.toHaveUsedTool('search', { by: 'researcher' }));
  });

  test('counts with `times`', async () => {
    const result = await soloRun([search('a'), search('b')]);
    for (const times of [2, { min: 2 }, { max: 2 }, { min: 1, max: 3 }])
      passes(result, (it) => it.toHaveUsedTool('search', { times }));
    for (const times of [0, 3, { min: 3 }, { max: 1 }]) fails(result, (it) => it.toHaveUsedTool('search', { times }));
    expect(fails(result, (it) => it.toHaveUsedTool('search', { times: 1 }))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("search", { times: 1 })

      clerk called search 2 times.
      Expected: exactly once.

      Run completed in 3 steps
          clerk
        >   search({ q: "a" }) = "ok"
        >   search({ q: "b" }) = "ok"
            "Done."
    `);
    expect(passes(result, (it) => it.toHaveUsedTool('publish', { times: 0 }))).toMatchInlineSnapshot(`
      expect(run).not.toHaveUsedTool("publish", { times: 0 })

      This never happened.
      Expected anything but: never.

      Run completed in 3 steps
          clerk
            search({ q: "a" }) = "ok"
            search({ q: "b" }) = "ok"
            "Done."
    `);
  });

  test('takes a RegExp or an asymmetric matcher as a name', async () => {
    const result = await contentRun();
    const global = /sea/g;
    passes(result, (it) => it.toHaveUsedTool(global, { by: expect.stringContaining('research') }));
    fails(result, (it) => it.toHaveUsedTool(/^serch$/));
  });

  test('refuses misuse', async () => {
    const result = await contentRun();
    expect(throws(result, (it) => it.toHaveUsedTool('search', { inptu: {} }))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("search", { inptu: {} })

      Unknown option \`inptu\`. Did you mean \`input\`?
    `);
    expect(throws(result, (it) => it.toHaveUsedTool('serach'))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("serach")

      There is no tool named serach: did you mean search? If the name is right, pass it as a RegExp.
    `);
    expect(throws(result, (it) => it.toHaveUsedTool('transfer_to_writer'))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("transfer_to_writer")

      transfer_to_writer is a transfer tool, and transfers are not tool calls. Use toHandoffTo("writer").
    `);
    expect(throws(result, (it) => it.toHaveUsedTool('search', { times: { min: 0 } }))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("search", { times: { min: 0 } })

      \`times\` allows any count, so this cannot fail. Give a \`max\`, or a \`min\` above 0.
    `);
    expect(throws(result, (it) => it.toHaveUsedTool())).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool()

      The tool must be a name, a RegExp or an asymmetric matcher, but it is undefined.
    `);
    for (const [options, reason] of [
      [{ times: -1 }, '`times` must be a whole number'],
      [{ times: { min: 2, max: 1 } }, '`times` allows no count'],
      [{ times: { most: 1 } }, 'unknown option `most`'],
      [{ status: 'done' }, '`status` must be "ok"'],
      [{ by: 'resercher' }, 'did you mean researcher?'],
      ['researcher', 'The options must be an object, but it is "researcher"'],
      [null, 'The options must be an object, but it is null'],
    ]) {
      throws(result, (it) => it.toHaveUsedTool('search', options), reason);
    }
  });

  test('refuses to judge what a plain system did not report, unless the verdict is certain', async () => {
    const result = await plainRun((on) => {
      on.onToolUse('clerk', 'search', { q: 'a' });
      on.onToolUse('clerk', 'search');
    });
    passes(result, (it) => it.toHaveUsedTool('search', { input: { q: 'a' } }));
    fails(result, (it) => it.toHaveUsedTool('search', { input: { q: 'b' }, times: 2 }));
    throws(result, (it) => it.toHaveUsedTool('search', { input: { q: 'a' }, times: 1 }), 'never reported its input');
    throws(result, (it) => it.toHaveUsedTool('search', { output: 'x' }), 'never reported its output');
    expect(throws(result, (it) => it.toHaveUsedTool('search', { input: { q: 'b' } }))).toMatchInlineSnapshot(`
      expect(run).toHaveUsedTool("search", { input: { q: "b" } })

      clerk called search, but the system never reported its input, so there is nothing to compare.

      Run completed
          clerk
            search({ q: "a" })
        >   search()
          returned "Done."
    `);
  });
});

describe('toUseOnlyTools', () => {
  test('passes when no other tool ran, transfers aside', async () => {
    expect(passes(await contentRun(), (it) => it.toUseOnlyTools(['search', 'publish']))).toMatchInlineSnapshot(`
      expect(run).not.toUseOnlyTools(["search", "publish"])

      No other tool ran.
      Tools that ran: search.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
        >   search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Otters hold hands."
    `);
  });

  test('with an empty list, forbids every tool', async () => {
    expect(fails(await soloRun([{ tool: 'deleteAll' }]), (it) => it.toUseOnlyTools([]))).toMatchInlineSnapshot(`
      expect(run).toUseOnlyTools([])

      clerk called deleteAll, which is not in the list.

      Run completed in 2 steps
          clerk
        >   deleteAll({}) = "ok"
            "Done."
    `);
  });

  test('with `by`, judges one agent', async () => {
    const result = await delegatingRun();
    passes(result, (it) => it.toUseOnlyTools(['analyst'], { by: 'manager' }));
    fails(result, (it) => it.toUseOnlyTools(['analyst']));
  });

  test('refuses misuse, and a run in which nothing was observed', async () => {
    expect(throws(await contentRun(), (it) => it.toUseOnlyTools('search'))).toMatchInlineSnapshot(`
      expect(run).toUseOnlyTools("search")

      The tools must be a list of names, such as ['search'], but it is "search".
    `);
    expect(throws(await reportedRun({ result: 'Hi' }), (it) => it.toUseOnlyTools([]))).toMatchInlineSnapshot(`
      expect(run).toUseOnlyTools([])

      The run reported no agent, so nothing is known of its agents or tools. A function must call agents of a supported framework. A plain system must use \`config.callbacks\`, or return \`agents\` or \`traces\`.

      Run completed
          returned "Hi"
    `);
  });
});

describe('toHaveNoLoops', () => {
  test('allows a call to repeat up to the limit, or with progress', async () => {
    expect(
      passes(await soloRun([search('a'), search('a'), search('b')]), (it) => it.toHaveNoLoops()),
    ).toMatchInlineSnapshot(`
      expect(run).not.toHaveNoLoops()

      Nothing occurred more than 2 times without progress.

      Run completed in 4 steps
          clerk
            search({ q: "a" }) = "ok"
            search({ q: "a" }) = "ok"
            search({ q: "b" }) = "ok"
            "Done."
    `);
    let page = 0;
    passes(await soloRun([search('a'), search('a'), search('a')], { search: () => page++ }), (it) =>
      it.toHaveNoLoops(),
    );
  });

  test('finds the same call with the same result', async () => {
    const result = await soloRun([search('a'), { tool: 'think' }, search('a'), search('a')]);
    expect(fails(result, (it) => it.toHaveNoLoops())).toMatchInlineSnapshot(`
      expect(run).toHaveNoLoops()

      clerk called search 3 times with the same input and result.
      The limit is 2.

      Run completed in 5 steps
          clerk
        >   search({ q: "a" }) = "ok"
            think({}) = "ok"
        >   search({ q: "a" }) = "ok"
        >   search({ q: "a" }) = "ok"
            "Done."
    `);
    passes(result, (it) => it.toHaveNoLoops({ limit: 3 }));
    passes(result, (it) => it.toHaveNoLoops({ ignore: ['search'] }));
  });

  test('finds a repeated delegation, though each result holds new call ids', async () => {
    const ask = { delegate: 'analyst', input: 'Count' };
    const script = { manager: [ask, ask, ask, 'Done.'], analyst: ({ step }) => (step === 0 ? search('a') : 'Twelve.') };
    fails(await delegatingRun({ script }), (it) => it.toHaveNoLoops({ ignore: ['search'] }));
  });

  test('a delegation whose answers differ is progress, though each result is an empty list', async () => {
    const ask = { delegate: 'analyst', input: 'Another idea' };
    passes(await delegatingRun({ script: { manager: [ask, ask, ask, 'Done.'], analyst: ['A', 'B', 'C'] } }), (it) =>
      it.toHaveNoLoops(),
    );
  });

  test('finds a refused call or transfer that repeats', async () => {
    for (const call of [
      { tool: 'ghost', refused: true },
      { handoff: 'ghost', refused: true },
    ]) {
      fails(await soloRun([call, call, call]), (it) => it.toHaveNoLoops());
    }
  });

  const bouncing = (pingTurn) => {
    const ping = member('ping', { handoffs: [() => pong], tools: { search: looseTool(() => 'ok') } });
    const pong = member('pong', { handoffs: [ping] });
    return run(ping, 'Go', { script: { ping: pingTurn, pong: () => ({ handoff: 'ping' }) } });
  };

  test('names a cycle of handoffs', async () => {
    expect(fails(await bouncing(() => ({ handoff: 'pong' })), (it) => it.toHaveNoLoops())).toMatchInlineSnapshot(`
      expect(run).toHaveNoLoops()

      The cycle ping → pong → ping went round 12 times with no new tool call.
      The limit is 2.

      Run stopped at the step limit after 25 steps
          ping
            → pong
          pong
        >   → ping
          ping
            → pong
          pong
        >   → ping
          ping
            → pong
          pong
        >   → ping
          ping
            → pong
          pong
        >   → ping
          ping
            → pong
          pong
        >   → ping
          ping
            → pong
          pong
          … 20 lines
        >   → ping
          ping
            → pong
          pong
        >   → ping
          ping
            → pong (unfinished)
            stopped at the step limit
    `);
  });

  test('allows a cycle that makes a new call each time', async () => {
    let round = 0;
    passes(await bouncing(() => [search(`${round++}`), { handoff: 'pong' }]), (it) => it.toHaveNoLoops());
    fails(await bouncing(() => [search('same'), { handoff: 'pong' }]), (it) =>
      it.toHaveNoLoops({ ignore: ['search'] }),
    );
  });

  test('refuses misuse, and repeats whose results were not reported', async () => {
    expect(throws(await contentRun(), (it) => it.toHaveNoLoops({ limit: 0 }))).toMatchInlineSnapshot(`
      expect(run).toHaveNoLoops({ limit: 0 })

      \`limit\` must be a whole number, 1 or more, but it is 0.
    `);
    const using = (...inputs) => plainRun((on) => inputs.map((input) => on.onToolUse('clerk', 'poll', input)));
    passes(await using(1, 2, 3), (it) => it.toHaveNoLoops());
    throws(await using(1, 1, undefined), (it) => it.toHaveNoLoops(), 'never reported the inputs');
    expect(throws(await using(1, 1, 1), (it) => it.toHaveNoLoops())).toMatchInlineSnapshot(`
      expect(run).toHaveNoLoops()

      clerk called poll 3 times, but the system never reported the outputs, so progress cannot be told from a loop.

      Run completed
          clerk
        >   poll(1)
        >   poll(1)
        >   poll(1)
          returned "Done."
    `);
  });
});
