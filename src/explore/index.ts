export { ExploreError } from './error.ts';
export { type Exploration, explore } from './explore.ts';
export type { ExploreOptions } from './options.ts';
