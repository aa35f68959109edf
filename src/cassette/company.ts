import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { shared } from '../support/shared.ts';
import type { Entry } from './file.ts';

interface Members {
  runs: number;
  /** What any of them has played or saved. */
  kept: Entry[];
  /** When the file was last changed, as far as they know. */
  changedAt: number | undefined;
  sawStranger: boolean;
}

const companies = shared('cassette-companies', () => new Map<string, Members>());
/** By the run that they all continue. */
const branches = shared('cassette-branches', () => new WeakMap<object, Entry[]>());

/** The other runs that use a file beside this one: at overlapping times, or as branches of one conversation. */
export class Company {
  readonly #path: string;
  readonly #members: Members;
  readonly #siblings: Entry[];

  constructor(path: string, after: object | undefined) {
    this.#path = resolve(path);
    this.#members = companies.get(this.#path) ?? {
      runs: 0,
      kept: [],
      changedAt: this.#changedAt(),
      sawStranger: false,
    };
    this.#members.runs++;
    companies.set(this.#path, this.#members);
    this.#siblings = (after && branches.get(after)) ?? [];
    if (after) branches.set(after, this.#siblings);
  }

  /** The entries that are in use, and so not stale. */
  get kept(): Entry[] {
    return [...new Set([...this.#members.kept, ...this.#siblings])];
  }

  /** Whether another process has used the file meanwhile. Which entries it needs is unknown. */
  get hasStranger(): boolean {
    this.#members.sawStranger ||= this.#changedAt() !== this.#members.changedAt;
    return this.#members.sawStranger;
  }

  keep(entry: Entry): void {
    this.#members.kept.push(entry);
    this.#siblings.push(entry);
  }

  noteOwnChange(): void {
    this.#members.changedAt = this.#changedAt();
  }

  leave(): void {
    if (--this.#members.runs === 0) companies.delete(this.#path);
  }

  #changedAt(): number | undefined {
    return statSync(this.#path, { throwIfNoEntry: false })?.mtimeMs;
  }
}
