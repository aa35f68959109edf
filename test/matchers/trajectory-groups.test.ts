import { expect, test } from 'vitest';
import { fails, passes } from '../support/messages.ts';
import { plainRun, soloRun } from '../support/runs.ts';
import { upTo, why } from './support.ts';

const times = (count, make) => upTo(count).map(make);
const searches = (count) => times(count, () => ({ tool: 'search' }));
const following =
  (...events) =>
  (it) =>
    it.toFollowTrajectory(events);
const calling = (...calls) => plainRun((on) => calls.map(({ tool, input = {} }) => on.onToolUse('clerk', tool, input)));

test('a group of alike events is complete at the earliest point, and no earlier', async () => {
  const result = await calling(...searches(40), { tool: 'save' }, ...searches(60));
  passes(result, following(searches(40), { tool: 'save' }, searches(60)));
  fails(result, following(searches(40), { tool: 'save' }, searches(61)));
  expect(why(fails(result, following(searches(41), { tool: 'save' })))).toBe(
    `{ tool: "save" } should follow ${'{ tool: "search" }, '.repeat(8)}… and 33 others, but it did not happen after that.`,
  );
});

test('the calls of one turn make a group, and none of them follows another', async () => {
  const result = await soloRun([searches(12), searches(12), { tool: 'save' }]);
  passes(result, following(searches(12), searches(12), { tool: 'save' }));
  passes(result, following(searches(13), { tool: 'save' }));
  fails(result, following(searches(13), { tool: 'search' }, { tool: 'save' }));
});

class Exactly {
  #value;
  constructor(value) {
    this.#value = value;
  }
  asymmetricMatch(other) {
    return other === this.#value;
  }
}

test.each([
  ['patterns', 'a', /a/, /b/],
  ['flags', 'a', /A/i, /A/],
  ['a pattern and its text', 'a', /a/, '/a/'],
  ['zeros', 0, 0, -0],
  ['a list and an object', [], [], {}],
  ['predicates', 'a', ...['a', 'b'].map((wanted) => (value) => value === wanted)],
  ['matchers with private state', 'a', new Exactly('a'), new Exactly('b')],
])('entries that differ only in %s are told apart', async (_what, q, fitting, other) => {
  const search = (value) => ({ tool: 'search', input: { q: value } });
  const result = await calling(search(q), search(q), { tool: 'save' });
  passes(result, following([search(fitting), search(fitting)], { tool: 'save' }));
  fails(result, following([search(fitting), search(other)], { tool: 'save' }));
});
