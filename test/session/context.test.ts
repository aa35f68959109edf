import { run } from 'agent-matchers';
import { expect, test } from 'vitest';

/** The context as a team gets it. */
async function copyOf(context) {
  return (await run((_prompt, given) => given.context, 'Go', { context })).output;
}

test('objects, arrays, Maps and Sets are copied deeply, and what was one object is still one', async () => {
  const item = { n: 1 };
  const context = { item, list: [item], map: new Map([[item, item]]), set: new Set([item]), none: null };
  context.self = context;
  const copy = await copyOf(context);
  expect(copy).toEqual(context);
  expect(copy.item).not.toBe(item);
  expect(copy.self).toBe(copy);
  for (const other of [...copy.list, ...copy.map.keys(), ...copy.map.values(), ...copy.set])
    expect(other).toBe(copy.item);
});

test('functions and instances are shared, also those of a subclass of a collection', async () => {
  const subclasses = [Array, Map, Set].map((Base) => new (class Own extends Base {})());
  const namesakes = ['Array', 'Map', 'Set'].map((name) => new ({ [name]: class {} })[name]());
  const shared = [() => {}, new Date(), ...subclasses, ...namesakes];
  const copy = await copyOf({ shared });
  for (const [index, value] of shared.entries()) expect(copy.shared[index]).toBe(value);
});

test('the copy of a frozen context can be changed, and a getter reads the copy', async () => {
  const copy = await copyOf(
    Object.freeze({
      n: 1,
      old: true,
      get double() {
        return 2 * this.n;
      },
    }),
  );
  copy.n = 2;
  delete copy.old;
  expect(copy).toEqual({ n: 2, double: 4 });
});
