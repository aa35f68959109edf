import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, soloRun } from '../support/runs.ts';
import { contentTeam } from '../support/teams.ts';

const search = (q) => ({ tool: 'search', input: { q } });
const [verify, refund, notify] = ['verify', 'refund', 'notify'].map((tool) => ({ tool }));
const follows = (events, options) => (it) => it.toFollowTrajectory(events, options);
const ANY_ORDER = { ordered: false };

test('follows agents, tools and handoffs in order', async () => {
  const events = [
    { agent: 'coordinator' },
    { handoff: 'researcher' },
    { tool: 'search', by: 'researcher' },
    { handoff: 'writer' },
    { agent: 'writer' },
  ];
  expect(passes(await contentRun(), (it) => it.toFollowTrajectory(events))).toMatchInlineSnapshot(`
    expect(run).not.toFollowTrajectory([{ agent: "coordinator" }, { handoff: "researcher" }, { tool: "search", by: "researcher" }, { handoff: "writer" }, { agent: "writer" }])

    All of these happened, in this order.

    Run completed in 4 steps
      > coordinator
      >   → researcher
        researcher
      >   search({ q: "otters" }) = ["About otters."]
      >   → writer
      > writer
          "Otters hold hands."
  `);
});

test('a sub-agent starts after its parent, and after the call that leads to it', async () => {
  const result = await delegatingRun();
  passes(
    result,
    follows([
      { agent: 'manager' },
      { tool: 'analyst' },
      { delegate: 'analyst' },
      { agent: 'analyst' },
      search('otters'),
    ]),
  );
  fails(result, follows([{ agent: 'analyst' }, { agent: 'manager' }]));
});

test('other events may come between', async () => {
  passes(await soloRun([search('a'), search('b')]), follows([search('b')]));
});

test('pairing is not greedy', async () => {
  const result = await soloRun([search('a'), search('b')]);
  passes(result, follows([{ tool: 'search' }, search('a')], ANY_ORDER));
  fails(result, follows([{ tool: 'search' }, search('a')]));
});

test('pairing is one-to-one', async () => {
  fails(await soloRun([search('a'), search('a')]), follows([search('a'), search('b')], ANY_ORDER));
  const result = await soloRun([search('a'), { tool: 'deleteAll' }]);
  expect(fails(result, follows([{ tool: 'search' }, { tool: 'search' }], ANY_ORDER))).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([{ tool: "search" }, { tool: "search" }], { ordered: false })

    { tool: "search" } happened once, which is not enough: each entry needs an event of its own.

    Run completed in 3 steps
        clerk
      >   search({ q: "a" }) = "ok"
          deleteAll({}) = "ok"
          "Done."
  `);
});

test('says why an entry matched nothing', async () => {
  expect(
    fails(await soloRun([verify, search('a')]), (it) => it.toFollowTrajectory([verify, search('b')])),
  ).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([{ tool: "verify" }, { tool: "search", input: { q: "b" } }])

    { tool: "search", input: { q: "b" } } did not happen.
    clerk called search once, with different input:

      - q: "b"
      + q: "a"

    Run completed in 3 steps
        clerk
          verify({}) = "ok"
      >   search({ q: "a" }) = "ok"
          "Done."
  `);
});

test('says which entry is out of order', async () => {
  expect(
    fails(await soloRun([refund, verify]), (it) => it.toFollowTrajectory([verify, refund])),
  ).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([{ tool: "verify" }, { tool: "refund" }])

    { tool: "refund" } should follow { tool: "verify" }, but it did not happen after that.

    Run completed in 3 steps
        clerk
      >   refund({}) = "ok"
      >   verify({}) = "ok"
          "Done."
  `);
});

test('calls of one turn are parallel', async () => {
  const result = await soloRun([[verify, refund]]);
  expect(fails(result, (it) => it.toFollowTrajectory([verify, refund]))).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([{ tool: "verify" }, { tool: "refund" }])

    { tool: "refund" } should follow { tool: "verify" }, but they were parallel: neither came first.

    Run completed in 2 steps
        clerk
          in parallel:
      >     verify({}) = "ok"
      >     refund({}) = "ok"
          "Done."
  `);
  fails(result, follows([refund, verify]));
  passes(result, follows([[refund, verify]]));
});

test('a handoff is parallel to a call of its turn, but the next agent is not', async () => {
  const script = {
    coordinator: [{ handoff: 'researcher' }],
    researcher: [[search('a'), { handoff: 'writer' }]],
    writer: ['Done.'],
  };
  const result = await run(contentTeam(), 'Go', { script });
  fails(result, follows([search('a'), { handoff: 'writer' }]));
  passes(result, follows([search('a'), { agent: 'writer' }]));
});

test('a group is in any order, and wholly between its neighbours', async () => {
  const result = await soloRun([verify, notify, refund, search('a')]);
  passes(result, follows([verify, [refund, notify], search('a')]));
  passes(
    result,
    follows([
      [notify, verify],
      [search('a'), refund],
    ]),
  );
  fails(result, follows([[verify, refund], notify]));
  fails(result, follows([notify, [verify, refund]]));
});

test('an order is found in whichever parallel branch has it', async () => {
  const script = {
    manager: [
      [
        { delegate: 'analyst', input: 'A' },
        { delegate: 'analyst', input: 'B' },
      ],
      'Done.',
    ],
    analyst: [search('x'), 'A', search('x'), search('y'), 'B'],
  };
  const result = await delegatingRun({ script });
  passes(result, follows([search('x'), search('y')]));
  fails(result, follows([[search('x'), search('x')], search('y')]));
});

test('`exact` forbids other events of the kinds in the list', async () => {
  passes(await contentRun(), follows([search('otters')], { exact: true }));
  passes(await soloRun([verify, { tool: 'ghost', refused: true }]), follows([verify], { exact: true }));
  expect(
    fails(await soloRun([verify, notify, refund]), follows([verify, refund], { exact: true })),
  ).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([{ tool: "verify" }, { tool: "refund" }], { exact: true })

    All of these happened, but \`exact\` forbids 1 other event:
      clerk called notify

    Run completed in 4 steps
        clerk
          verify({}) = "ok"
      >   notify({}) = "ok"
          refund({}) = "ok"
          "Done."
  `);
});

test('pairs thousands of calls in reverse order', async () => {
  const numbers = Array.from({ length: 3000 }, (_, index) => index);
  const result = await plainRun((on) => numbers.map((n) => on.onToolUse('clerk', 'search', { lang: 'en', n })));
  const events = numbers.toReversed().map((n) => ({ tool: 'search', input: { lang: 'en', n } }));
  passes(result, follows(events, { ordered: false, exact: true }));
  expect(fails(result, follows(events)).text.length).toBeLessThan(3000);
});

test('refuses misuse, and inputs that were not reported', async () => {
  const result = await contentRun();
  expect(throws(result, (it) => it.toFollowTrajectory([]))).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([])

    The trajectory is empty, so this cannot fail. To assert that no tool ran, use toUseOnlyTools([]).
  `);
  expect(
    throws(result, (it) => it.toFollowTrajectory([{ agent: 'researcher', tool: 'search' }])),
  ).toMatchInlineSnapshot(`
    expect(run).toFollowTrajectory([{ agent: "researcher", tool: "search" }])

    events[0] has both \`agent\` and \`tool\`. Say who with \`by\`.
  `);
  for (const events of [
    'search',
    ['search'],
    [[]],
    [[[search('a')]]],
    [{}],
    [{ tol: 'a' }],
    [{ tool: 'search', times: 2 }],
    [{ tool: 'serch' }],
    [{ tool: undefined }],
  ]) {
    throws(result, follows(events), /The trajectory must be|events\[0\]|no tool named serch|The tool must be/);
  }
  const plain = await plainRun((on) => on.onToolUse('clerk', 'search'));
  throws(plain, follows([search('a')]), 'never reported its input');
  fails(plain, follows([search('a'), { tool: 'publish' }]));
});
