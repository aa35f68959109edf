import { expect, test } from 'vitest';
import { MessageList } from '../../src/drivers/kit/message-list.ts';

const said = (...texts) => texts.map((content) => ({ role: 'user', content }));

test.each([
  ['adds to', said('a', 'b', 'c')],
  ['repeats', said('a', 'b')],
  ['trims the end of', said('a')],
  ['trims the start of', said('b', 'c')],
  ['rewrites', said('a', 'x', 'c')],
  ['empties', []],
])('a list that %s the one before it gives its own messages, and leaves that one as it was', (_, messages) => {
  const earlier = new MessageList(said('a', 'b'), new MessageList(said('a'), undefined));
  const list = new MessageList(messages, earlier);
  expect(list.items).toEqual(messages);
  expect(new MessageList([...messages, ...said('z')], list).items).toEqual([...messages, ...said('z')]);
  expect(earlier.items).toEqual(said('a', 'b'));
});

test("a framework's copy of an earlier message is not kept", () => {
  const first = said('a');
  expect(new MessageList(said('a', 'b'), new MessageList(first, undefined)).items[0]).toBe(first[0]);
});

test('changing the array that was given or read changes no list', () => {
  const given = said('a');
  const list = new MessageList(given, undefined);
  given.pop();
  list.items.pop();
  expect(list.items).toEqual(said('a'));
});
