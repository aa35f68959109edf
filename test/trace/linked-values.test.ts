import { createHash } from 'node:crypto';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { timelineOf } from '../../src/report/timeline.ts';
import { asText, brief, print } from '../../src/trace/print.ts';
import { traceOf } from '../../src/trace/read.ts';
import { marked, upTo, why } from '../matchers/support.ts';
import { linkedPosts } from '../support/linked-posts.mjs';
import { fails, passes } from '../support/messages.ts';
import { plainRun, soloRun } from '../support/runs.ts';

const digestOf = (text) =>
  `(${text.length} characters, sha256 ${createHash('sha256').update(text).digest('hex').slice(0, 16)})`;
const loading = (...values) =>
  soloRun(
    values.map(() => ({ tool: 'load' })),
    { load: () => values.shift() },
  );
const retitled = (blog) => Object.assign(blog.posts.at(-1), { title: 'Other' }) && blog;

test('objects that all refer to each other print once each', () => {
  const text = print(linkedPosts(6, 5));
  expect(text.split('\n').slice(0, 3)).toEqual([
    'Graph {',
    '  #1 = { posts: [#2, #3, #4, #5, #6, #7], tags: [#8, #9, #10, #11, #12] },',
    '  #2 = { tags: [#8, #9, #10, #11, #12], title: "Post 0" },',
  ]);
  expect(text.match(/Post \d|tag\d/g)).toHaveLength(11);
  expect(asText(linkedPosts(6, 5)).match(/Post \d|tag\d/g)).toHaveLength(11);
});

test('such a value is masked, and a changed link shows', () => {
  const blog = { ...linkedPosts(6, 5), hidden: linkedPosts(7, 1) };
  expect(print(blog, ['hidden', /tag\d/])).not.toMatch(/Post 6|tag\d/);
  const relinked = linkedPosts(6, 5);
  relinked.tags[4].posts[0] = relinked.posts[1];
  expect(print(relinked)).not.toBe(print(linkedPosts(6, 5)));
});

test('a cycle with fewer repeats is spelt out along every path', () => {
  expect(print(linkedPosts(1, 1))).toMatchInlineSnapshot(`
    "{
      posts: [{ tags: [{ posts: [[Circular]], word: "tag0" }], title: "Post 0" }],
      tags: [{ posts: [{ tags: [[Circular]], title: "Post 0" }], word: "tag0" }],
    }"
  `);
  expect(print(linkedPosts(4, 3))).toMatchInlineSnapshot(
    `"{ posts: [ { tags: [ { posts: [ [Circular], { tags: [ [Circular], { posts: [ [C… (148197 characters, sha256 bcb162ed43964560)"`,
  );
});

test('a large value stays spelt out if it has no cycle, or repeats nothing', () => {
  const text = 'x'.repeat(600_000);
  const shared = [text];
  expect(print([shared, shared, shared])).toBe(print([[text], [text], [text]]));
  const parent = { a: text, b: text };
  parent.self = parent;
  expect(print(parent)).toContain(digestOf(`{\n  a: "${text}",\n  b: "${text}",\n  self: [Circular],\n}`));
});

test('a ring that is longer than the stack is deep has a text', () => {
  const ring = upTo(5000).map((id) => ({ id }));
  for (const [id, link] of ring.entries()) Object.assign(link, { next: ring[id + 1], previous: ring.at(id - 1) });
  expect(new Set(asText(ring[0]).match(/id: \d+/g)).size).toBe(5000);
});

test('a brief text is the start of a longer one', () => {
  const blog = linkedPosts(60, 50);
  expect(brief(blog, 100).slice(0, -1)).toBe(brief(blog, 2000).slice(0, 99));
});

test('outlines, the report, loops and failures cope with such a result', async () => {
  const result = await loading(linkedPosts(6, 5), linkedPosts(6, 5), retitled(linkedPosts(6, 5)));
  expect(result.outline().match(/Post 0/g)).toHaveLength(3);
  expect(JSON.stringify(timelineOf(traceOf(result), []))).toContain('Other');
  passes(result, (it) => it.toHaveNoLoops());
  expect(marked(fails(result, (it) => it.toHaveNoLoops({ limit: 1 })))).toHaveLength(2);
});

test('an answer of that kind that the team returns is in the outline once', async () => {
  const answering = (output) =>
    plainRun(
      (on) => {
        on.onAgentStart('clerk');
        on.onAgentEnd('clerk', linkedPosts(9, 8));
      },
      { result: 'Done.', output },
    );
  expect((await answering(linkedPosts(9, 8))).outline()).not.toContain('returned');
  expect((await answering(retitled(linkedPosts(9, 8)))).outline()).toContain('returned');
});

test.each([
  ['lists', (items) => [...items]],
  ['sets', (items) => new Set(items)],
  ['maps', (items) => new Map(items.entries())],
])('such values are compared, when linked by %s', async (_kind, collect) => {
  const result = await run(() => linkedPosts(20, 15, collect), 'Go');
  passes(result, (it) => it.toHaveOutput(linkedPosts(20, 15, collect)));
  fails(result, (it) => it.toHaveOutput(retitled(linkedPosts(20, 15, collect))));
});

test('a difference is reported on one of the paths to it', async () => {
  const result = await run(() => linkedPosts(6, 5), 'Go');
  expect(why(fails(result, (it) => it.toHaveOutput(retitled(linkedPosts(6, 5))))).match(/"Other"/g)).toHaveLength(1);
});

test('what matched only within a pairing that failed is compared again', async () => {
  const ring = (first) => {
    const owner = { pet: {}, name: { first } };
    owner.pet.owner = owner;
    return owner;
  };
  const [ann, bob] = [ring('Ann'), ring('Bob')];
  const [wantedAnn, wantedBob] = [ring('Ann'), ring('Bob')];
  const result = await run(() => ({ all: new Set([bob, ann]), pet: bob.pet }), 'Go');
  passes(result, (it) => it.toHaveOutput({ all: new Set([wantedAnn, wantedBob]), pet: wantedBob.pet }));
  fails(result, (it) => it.toHaveOutput({ all: new Set([wantedAnn, wantedBob]), pet: wantedAnn.pet }));
});
