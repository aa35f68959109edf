import { createRequire } from 'node:module';

let ownRequire: NodeJS.Require | undefined;

/** The `require` of this package, in either build. Under Jest it is Jest's. */
export function required(): NodeJS.Require {
  ownRequire ??= createRequire(import.meta.url);
  return ownRequire;
}
