import { run } from 'agent-matchers';
import { toFollowTrajectory } from 'agent-matchers/matchers';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { plainRun } from '../support/runs.ts';
import { Cast, eventsOfPlan, plansFor, QUERIES, TOOLS } from './plans.ts';
import { forAll, oneIn, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const KINDS = ['agent', 'tool', 'handoff', 'delegate'];
const kindOf = (event) => KINDS.find((kind) => kind in event);
const hasRun = ({ status }) => status !== 'rejected';

function fits(entry, event) {
  if (kindOf(entry) !== kindOf(event) || (!entry.status && !hasRun(event))) return false;
  return Object.entries(entry).every(([key, wanted]) => {
    if (wanted instanceof RegExp) return wanted.test(event[key]);
    if (typeof wanted !== 'object') return wanted === event[key];
    return Object.entries(wanted).every(([field, value]) => event[key]?.[field] === value);
  });
}

/** Tries every way to give each entry an event of its own. With `isGreedy`, it never takes a choice back. */
function bruteForce(events, trajectory, { ordered = true, exact = false }, isGreedy = false) {
  const entries = trajectory.flatMap((group, rank) => [group].flat().map((entry) => ({ entry, rank })));
  const kinds = entries.map(({ entry }) => kindOf(entry));
  const needed = exact ? events.filter((event) => kinds.includes(kindOf(event)) && hasRun(event)) : [];
  const search = (chosen) => {
    if (chosen.length === entries.length) return needed.every((event) => chosen.includes(event));
    const { entry, rank } = entries[chosen.length];
    const options = events.filter(
      (event) =>
        fits(entry, event) &&
        !chosen.includes(event) &&
        (!ordered || chosen.every((earlier, index) => entries[index].rank === rank || event.after.has(earlier))),
    );
    return options.slice(0, isGreedy ? 1 : undefined).some((event) => search([...chosen, event]));
  };
  return search([]);
}

/** A recipe makes a trajectory from a run's own events, since a wholly random one would almost never hold. */
const recipes = fc.noBias(
  fc.record({
    picks: fc.array(fc.nat(999), { minLength: 1, maxLength: 6 }),
    onlyKind: fc.constantFrom(undefined, undefined, 'tool', 'agent'),
    takesAll: oneIn(4),
    isSorted: oneIn(4).map((isRare) => !isRare),
    details: fc.array(fc.nat(5), { minLength: 6, maxLength: 6 }),
    joins: fc.array(oneIn(3), { minLength: 6, maxLength: 6 }),
    ordered: oneIn(5).map((isRare) => !isRare),
    exact: oneIn(4),
  }),
);

function entryFor(event, detail) {
  const kind = kindOf(event);
  const entry = { [kind]: detail < 2 ? /./ : event[kind] };
  if (kind === 'agent') return entry;
  if (kind !== 'tool') return detail % 2 ? { ...entry, from: event.from } : entry;
  if (event.leadsTo) return entry;
  const { by, status, input } = event;
  return { ...entry, ...[{}, { input: { q: input.q } }, {}, { by }, { input }, status ? { status } : {}][detail] };
}

function trajectoryFrom(events, { picks, onlyKind, takesAll, isSorted, details, joins }) {
  const ofKind = events.filter((event) => kindOf(event) === onlyKind);
  const pool = ofKind.length > 0 ? ofKind : events;
  const indexes = takesAll && pool.length <= 6 ? [...pool.keys()] : picks.map((pick) => pick % pool.length);
  const groups = [];
  for (const [at, index] of (isSorted ? [...new Set(indexes)].sort((a, b) => a - b) : indexes).entries()) {
    if (at === 0 || !joins[at]) groups.push([]);
    groups.at(-1).unshift(entryFor(pool[index], details[at]));
  }
  return groups.map((group) => (group.length === 1 ? group[0] : group));
}

function compare(result, events, recipe, reach) {
  const trajectory = trajectoryFrom(events, recipe);
  const options = { ordered: recipe.ordered, exact: recipe.exact };
  const holds = bruteForce(events, trajectory, options);
  const { pass, message } = toFollowTrajectory(result, trajectory, options);
  if (pass !== holds) expect.fail(`The brute force says ${holds}, against:\n\n${message()}`);
  const text = message();
  expect(text).not.toContain('undefined');

  const shapes = {
    ordered: options.ordered && trajectory.length > 1,
    unordered: !options.ordered,
    exact: options.exact && trajectory.flat().length > 1,
    groups: options.ordered && trajectory.slice(0, -1).some(Array.isArray),
  };
  for (const [shape, isMet] of Object.entries(shapes)) reach(`${shape} ${holds}`, isMet);
  reach('a first choice that is wrong', holds && !bruteForce(events, trajectory, options, true));
  reach('parallel events', text.includes('they were parallel'));
}

const reaches = [
  ...['ordered', 'unordered', 'exact', 'groups'].flatMap((shape) => [`${shape} true`, `${shape} false`]),
  'a first choice that is wrong',
  'parallel events',
];
const manyRecipes = fc.array(recipes, { minLength: 1, maxLength: 80, size: 'max' });

test('pairing agrees with a brute force, on parallel calls, sub-agents and handoffs', async () => {
  const cast = new Cast(deepAgentsAgent);
  const team = cast.build();
  const plans = plansFor(deepAgentsAgent).filter((plan) => eventsOfPlan(plan).length <= 18);
  await forAll(
    fc.tuple(plans, fc.noBias(manyRecipes)),
    { cases: 30, reaches: [...reaches, 'nested sub-agents', 'a handoff beside a call'] },
    async ([plan, all], reach) => {
      cast.begin(plan);
      const result = await run(team, 'task-0', { script: cast.script, throwOnError: false });
      const events = eventsOfPlan(plan);
      for (const recipe of all) compare(result, events, recipe, reach);
      reach(
        'nested sub-agents',
        events.some(({ agent }) => agent === 'digger'),
      );
      reach('a handoff beside a call', Boolean(plan.alongside));
    },
  );
});

/** Unlike a turn's calls, these can overlap in a chain: a with b, and b with c, although a ended before c began. */
const stints = fc.array(
  fc.record({
    start: fc.nat(9),
    length: fc.nat(4),
    calls: fc.array(fc.tuple(fc.constantFrom(...TOOLS), fc.constantFrom(...QUERIES)), { maxLength: 2 }),
  }),
  { minLength: 2, maxLength: 5 },
);

test('pairing agrees with a brute force, on agents that overlap', async () => {
  await forAll(
    fc.noBias(fc.tuple(stints, manyRecipes)),
    { cases: 30, reaches: [...reaches, 'a chain of overlaps'] },
    async ([given, all], reach) => {
      const agents = given
        .toSorted((a, b) => a.start - b.start)
        .map(({ start, length, calls }, index) => ({ name: `agent${index}`, start, end: start + length, calls }));
      const result = await plainRun((callbacks) => {
        for (let time = 0; time < 14; time++) {
          for (const { name, calls } of agents.filter(({ start }) => start === time)) {
            callbacks.onAgentStart(name, 'Go');
            for (const [tool, q] of calls) callbacks.onToolUse(name, tool, { q });
          }
          for (const { name } of agents.filter(({ end }) => end === time)) callbacks.onAgentEnd(name, 'Done.');
        }
      });
      const events = [];
      for (const owner of agents) {
        const calls = owner.calls.map(([tool, q]) => ({ tool, by: owner.name, input: { q } }));
        for (const fields of [{ agent: owner.name }, ...calls]) {
          const after = events.filter((other) => other.owner === owner || other.owner.end < owner.start);
          events.push({ ...fields, owner, after: new Set(after) });
        }
      }
      for (const recipe of all) compare(result, events, recipe, reach);
      const overlap = (a, b) => a.start <= b.end && b.start <= a.end;
      reach(
        'a chain of overlaps',
        agents.some((a) => agents.some((b) => agents.some((c) => overlap(a, b) && overlap(b, c) && !overlap(a, c)))),
      );
    },
  );
});
