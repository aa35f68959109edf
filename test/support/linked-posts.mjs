/** Posts and tags that all refer to each other, as an ORM loads them. `collect` makes their lists. */
export function linkedPosts(postCount, tagCount, collect = (items) => [...items]) {
  const posts = Array.from({ length: postCount }, (_, id) => ({ tags: undefined, title: `Post ${id}` }));
  const tags = Array.from({ length: tagCount }, (_, id) => ({ posts: undefined, word: `tag${id}` }));
  for (const post of posts) post.tags = collect(tags);
  for (const tag of tags) tag.posts = collect(posts);
  return { posts, tags };
}
