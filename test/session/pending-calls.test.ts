import { describe, expect, test } from 'vitest';
import { PendingCalls, resultsIn } from '../../src/session/pending-calls.ts';

const stock = (id, item) => ({ id, name: 'stock', input: { item } });
const result = (id, output, name = '') => ({ id, name, output });
const turn = (calls, results) => [{ calls, results: [] }, ...results.map((one) => ({ calls: [], results: [one] }))];

function pendingOf(calls, earlier = []) {
  const pending = new PendingCalls((call) => call);
  for (const call of calls) pending.add(call, resultsIn(earlier));
  return pending;
}

const answered = (pending, history) =>
  pending.takeAnswered(resultsIn(history)).map(([call, { output }]) => [call.input.item, output]);

describe('pairing a call with its run', () => {
  test('calls that share an id go by name, then input, then order', () => {
    const calls = [stock('x', 'A'), stock('x', 'B'), { id: 'x', name: 'price', input: {} }, stock('x', 'C')];
    const pending = pendingOf(calls);
    expect(pending.take({ id: 'x', name: 'price' })).toBe(calls[2]);
    expect(pending.take(stock('x', 'B'))).toBe(calls[1]);
    expect(pending.take(stock('x', 'edited'))).toBe(calls[0]);
    expect(pending.take({ id: 'x', name: 'another tool' })).toBe(calls[3]);
    expect(pending.take(stock('x', 'A'))).toBeUndefined();
  });

  test("an id outweighs an input that was edited into another call's", () => {
    const calls = [stock('a', 'A'), stock('b', 'B')];
    expect(pendingOf(calls).find(stock('a', 'B'))).toBe(calls[0]);
    expect(pendingOf(calls).find(stock('c', 'B'))).toBeUndefined();
  });

  test('without an id on either side, the name must fit', () => {
    const calls = [stock('', 'A'), stock('b', 'B')];
    expect(pendingOf(calls).find(stock(undefined, 'B'))).toBe(calls[1]);
    expect(pendingOf(calls).find(stock('made-up', 'A'))).toBe(calls[0]);
    expect(pendingOf(calls).find({ id: '', name: 'price' })).toBeUndefined();
  });

  test('a call that the filter turns down is passed over', () => {
    const calls = [stock('x', 'A'), stock('x', 'A')];
    expect(pendingOf(calls).find(stock('x', 'A'), (call) => call !== calls[0])).toBe(calls[1]);
  });
});

describe('pairing a call with its result', () => {
  const EACH_ITS_OWN = [
    ['A', 1],
    ['B', 2],
  ];

  test.each([
    ['share an id', ['x', 'x'], ['x', 'x'], ''],
    ['have no ids, and results with names', ['', ''], ['', ''], 'stock'],
    ['have no ids, and results without names', ['', ''], ['', ''], ''],
    ['have a repeated id renamed', ['x', 'x'], ['x', 'x_2'], ''],
    ['have empty ids replaced', ['', ''], ['a', 'b'], ''],
    ["are renamed to each other's ids", ['a', 'b'], ['b', 'a'], ''],
  ])('parallel calls that %s', (_, given, [a, b], name) => {
    const calls = () => pendingOf([stock(given[0], 'A'), stock(given[1], 'B')]);
    const inOrder = turn([stock(a, 'A'), stock(b, 'B')], [result(a, 1, name), result(b, 2, name)]);
    const reversed = turn([stock(b, 'B'), stock(a, 'A')], [result(b, 2, name), result(a, 1, name)]);
    expect(answered(calls(), inOrder)).toEqual(EACH_ITS_OWN);
    expect(answered(calls(), reversed)).toEqual(EACH_ITS_OWN);
  });

  test('results whose calls the request does not show go by id and order', () => {
    const pending = pendingOf([stock('x', 'A'), stock('x', 'B')]);
    expect(answered(pending, turn([], [result('x', 1), result('x', 2)]))).toEqual(EACH_ITS_OWN);
    expect(pending.size).toBe(0);
  });

  test('a result that a retry carries again answers no second call', () => {
    const pending = pendingOf([stock('x', 'A'), stock('x', 'B')]);
    const history = turn([stock('x', 'A')], [result('x', 1)]);
    expect(answered(pending, history)).toEqual([['A', 1]]);
    expect(answered(pending, history)).toEqual([]);
    expect(answered(pending, [...history, ...turn([stock('x', 'B')], [result('x', 2)])])).toEqual([['B', 2]]);
  });

  test('a call that repeats an earlier turn waits for a result of its own, even an equal one', () => {
    const first = turn([stock('x', 'A')], [result('x', 'pending')]);
    const pending = pendingOf([stock('x', 'A')], first);
    expect(answered(pending, first)).toEqual([]);
    expect(answered(pending, [...first, ...first])).toEqual([['A', 'pending']]);
  });

  test('an old result that the app has shortened since does not come ahead of the new one', () => {
    const pending = pendingOf([stock('', 'A')], turn([stock('', 'A')], [result('', 'long', 'stock')]));
    const history = ['[cleared]', 'new'].flatMap((output) => turn([stock('', 'A')], [result('', output, 'stock')]));
    expect(answered(pending, history)).toEqual([['A', 'new']]);
  });

  test('a result with another id and another input answers nothing', () => {
    expect(answered(pendingOf([stock('a', 'A')]), turn([stock('b', 'B')], [result('b', 2)]))).toEqual([]);
  });
});
