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
export interface ConcurrentRuns {
  /** The entries that are in use, and whether another process has used the file meanwhile, whose needs are unknown. */
  usage(): { kept: Entry[]; isUsedElsewhere: boolean };
  keep(entry: Entry): void;
  leave(): void;
}

export function joinRuns(file: string, runKey: string, after: object | undefined): ConcurrentRuns {
  const path = resolve(file);
  const use = byPath.get(path) ?? { runs: 0, kept: new Map(), changedAt: changedAt(path), wasUsedElsewhere: false };
  const kept: Entry[] = use.kept.get(runKey) ?? [];
  const siblings = (after && branches.get(after)) ?? [];
  use.runs++;
  use.kept.set(runKey, kept);
  byPath.set(path, use);
  if (after) branches.set(after, siblings);
  return {
    usage() {
      use.wasUsedElsewhere ||= changedAt(path) !== use.changedAt;
      return { kept: [...new Set([...kept, ...siblings])], isUsedElsewhere: use.wasUsedElsewhere };
    },
    keep(entry) {
      kept.push(entry);
      siblings.push(entry);
    },
    leave() {
      if (--use.runs === 0) byPath.delete(path);
    },
  };
}

/** This process has just written or touched the file. */
export function noteOwnChange(path: string): void {
  const use = byPath.get(resolve(path));
  if (use) use.changedAt = changedAt(path);
}

function changedAt(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs;
}
