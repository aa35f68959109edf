import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { shared } from '../support/shared.ts';
import type { Entry } from './file.ts';

interface SharedUse {
  runs: number;
  /** The entries that any of these runs has played or saved, by run key. */
  kept: Map<string, Entry[]>;
  /** The file's modification time when one of these runs last saw it. */
  changedAt: number | undefined;
  wasUsedElsewhere: boolean;
}

const byPath = shared('cassette-concurrent-runs', () => new Map<string, SharedUse>());
/** The entries of the runs that continue one earlier run, by that run. */
const branches = shared('cassette-branches', () => new WeakMap<object, Entry[]>());

/** The other runs that use a file beside this one: at overlapping times, or as branches of one conversation. */
export class ConcurrentRuns {
  readonly #path: string;
  readonly #use: SharedUse;
  readonly #kept: Entry[];
  readonly #siblings: Entry[];

  constructor(path: string, runKey: string, after: object | undefined) {
    this.#path = resolve(path);
    this.#use = byPath.get(this.#path) ?? {
      runs: 0,
      kept: new Map(),
      changedAt: changedAt(this.#path),
      wasUsedElsewhere: false,
    };
    this.#use.runs++;
    this.#kept = this.#use.kept.get(runKey) ?? [];
    this.#use.kept.set(runKey, this.#kept);
    byPath.set(this.#path, this.#use);
    this.#siblings = (after && branches.get(after)) ?? [];
    if (after) branches.set(after, this.#siblings);
  }

  /** The entries that are in use, and so not stale. */
  get kept(): Entry[] {
    return [...new Set([...this.#kept, ...this.#siblings])];
  }

  /** Whether another process has used the file meanwhile. Which entries it needs is unknown. */
  get isUsedElsewhere(): boolean {
    this.#use.wasUsedElsewhere ||= changedAt(this.#path) !== this.#use.changedAt;
    return this.#use.wasUsedElsewhere;
  }

  keep(entry: Entry): void {
    this.#kept.push(entry);
    this.#siblings.push(entry);
  }

  leave(): void {
    if (--this.#use.runs === 0) byPath.delete(this.#path);
  }
}

/** This process has just written or touched the file. */
export function noteOwnChange(path: string): void {
  const use = byPath.get(resolve(path));
  if (use) use.changedAt = changedAt(path);
}

function changedAt(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs;
}
