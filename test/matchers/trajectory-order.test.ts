import { toFollowTrajectory } from 'agent-matchers/matchers';
import { expect, test } from 'vitest';
import { plainRun } from '../support/runs.ts';
import { upTo } from './support.ts';

/** Always the same numbers, so that a failure can be repeated. */
function picker(seed) {
  let state = seed;
  return (items) => {
    state = (state * 48_271) % 2_147_483_647;
    return items[Math.floor((state / 2_147_483_647) * items.length)];
  };
}

/** Agents that start, delegate, use tools and end in a random interleaving. Returns what happened, and when. */
function play(on, pick) {
  const events = [];
  let open = [];
  for (const tick of upTo(22)) {
    const action = open.length === 0 ? 'start' : pick(['start', 'delegate', 'use', 'use', 'use', 'end', 'end']);
    const parent = action === 'start' ? undefined : pick(open);
    if (action === 'end') {
      const ended = pick(open.filter((agent) => !open.some((other) => other.parent === agent)));
      on.onAgentEnd(ended.name);
      ended.end = tick;
      open = open.filter((agent) => agent !== ended);
    } else if (action === 'use') {
      const name = pick(['x', 'y', 'z']);
      on.onToolUse(parent.name, name);
      events.push({ kind: 'tool', name, parent, start: tick, end: tick });
    } else {
      const agent = { kind: 'agent', name: `${pick(['a', 'b'])}${tick}`, parent, start: tick, end: Infinity };
      if (parent) on.onMessage(parent.name, agent.name, 'Task');
      on.onAgentStart(agent.name);
      events.push(agent);
      open.push(agent);
    }
  }
  return events;
}

const pathTo = (event) => (event ? [...pathTo(event.parent), event] : []);

/** An agent precedes its own work. Otherwise, where two paths part, one side must end before the other starts. */
function precedes(a, b) {
  const [left, right] = [pathTo(a), pathTo(b)];
  const at = left.findIndex((event, index) => event !== right[index]);
  return at < 0 ? a !== b : at < right.length && left[at].end < right[at].start;
}

/** Tries every way to give each entry an event of its own. */
function canPair([entry, ...rest], events, chosen = []) {
  if (!entry) return true;
  return events.some(
    (event) =>
      event.kind === entry.kind &&
      entry.pattern.test(event.name) &&
      chosen.every((other) => other.event !== event && (other.group === entry.group || precedes(other.event, event))) &&
      canPair(rest, events, [...chosen, { event, group: entry.group }]),
  );
}

test.each(upTo(4))(
  'a verdict on nested and overlapping agents is that of an exhaustive search, batch %i',
  async (batch) => {
    const pick = picker(1_234_567 * (batch + 1));
    const verdicts = new Set();
    for (const _ of upTo(10)) {
      let events;
      const result = await plainRun((on) => {
        events = play(on, pick);
      });
      for (const _ of upTo(25)) {
        const groups = upTo(pick([1, 2, 2, 3, 3])).map((group) =>
          upTo(pick([1, 2, 2, 3])).map(() => {
            const { kind, name } = pick(events);
            const pattern = pick([new RegExp(`^${name}$`), new RegExp(`^${name[0]}`), /./]);
            return { group, kind, pattern };
          }),
        );
        const trajectory = groups.map((group) => group.map(({ kind, pattern }) => ({ [kind]: pattern })));
        const { pass, message } = toFollowTrajectory(result, trajectory);
        if (pass !== canPair(groups.flat(), events)) expect.unreachable(`Wrong verdict, ${pass}:\n${message()}`);
        verdicts.add(pass);
      }
    }
    expect(verdicts).toEqual(new Set([true, false]));
  },
);

test('a verdict on entries that compete for the same calls is that of an exhaustive search', async () => {
  const pick = picker(7_654_321);
  const names = [...'abcdef'];
  const result = await plainRun((on) => names.map((name) => on.onToolUse('clerk', name)));
  const events = names.map((name) => ({ kind: 'tool', name }));
  for (const _ of upTo(300)) {
    const patterns = upTo(pick([4, 5, 6])).map(
      () =>
        new RegExp(
          upTo(pick([1, 2, 3]))
            .map(() => pick(names))
            .join('|'),
        ),
    );
    const { pass } = toFollowTrajectory(result, [patterns.map((tool) => ({ tool }))]);
    const expected = canPair(
      patterns.map((pattern) => ({ kind: 'tool', pattern })),
      events,
    );
    expect(pass, patterns.join(' ')).toBe(expected);
  }
});
