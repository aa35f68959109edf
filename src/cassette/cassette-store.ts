import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { performance } from 'node:perf_hooks';
import { currentBatch } from '../support/batch.ts';
import { append } from '../trace/values.ts';
import { type Entry, OtherFileError, readCassette } from './file.ts';

/** Which of the runs that share a file this is: its scenario case or rubric, its trial, and its turn in a conversation. */
export type RunKey = Pick<Entry, 'part' | 'trial' | 'turn'>;

/** Gives a run key's new entries from those in the file. */
type Update = (now: Entry[]) => Entry[];

/**
 * A batch writes again once it has run this many times as long as its last write took. Each write holds the whole file,
 * so one for every run would take quadratic time.
 */
const RUNNING_PER_WRITING = 10;

const nameOf = ({ part, trial, turn }: RunKey): string => JSON.stringify([part, trial, turn]);

/** A cassette's entries by run key, with the updates that are yet to be written. The runs of a batch share one. */
export class CassetteStore {
  readonly #path: string;
  readonly #pending = new Map<string, Update[]>();
  #cached: { version: string; groups: Map<string, Entry[]> | undefined } | undefined;
  /** Whether the store belongs to a batch. */
  #isShared = false;
  #overwritesDamage = false;
  #mustWrite = false;
  #nextWrite = 0;

  private constructor(path: string) {
    this.#path = path;
  }

  static open(path: string): CassetteStore {
    const files = currentBatch()?.files;
    const store = (files?.get(resolve(path)) as CassetteStore | undefined) ?? new CassetteStore(path);
    store.#isShared = files !== undefined;
    files?.set(resolve(path), store);
    return store;
  }

  /** Whether an update may wait for a later write. */
  get #defers(): boolean {
    return this.#isShared && currentBatch() !== undefined;
  }

  /** A run key's entries, or `undefined` if there is no file. */
  read(key: RunKey, overwritesDamage: boolean): Entry[] | undefined {
    const version = this.#isShared ? this.#version() : '';
    if (this.#cached?.version !== version) {
      const groups = this.#groups(overwritesDamage);
      // A run that does not overwrite a damaged file must still be told of the damage.
      this.#cached = { version: groups ? version : 'none', groups };
    }
    const { groups } = this.#cached;
    if (!groups && this.#pending.size === 0) return undefined;
    return this.#updated(nameOf(key), groups?.get(nameOf(key)) ?? []);
  }

  /** The entries of the same trial and turn in every part. A scenario case's part changes with its name, and with who shares its file. */
  readAllParts({ trial, turn }: RunKey): Entry[] {
    const entries = [...(this.#cached?.groups?.values() ?? [])].flat();
    return entries.filter((entry) => entry.trial === trial && entry.turn === turn);
  }

  /** An optional update only notes who uses an entry, so a read-only folder does not fail it. */
  async update(key: RunKey, update: Update, how: { overwritesDamage: boolean; isOptional: boolean }): Promise<void> {
    this.#overwritesDamage ||= how.overwritesDamage;
    this.#mustWrite ||= !how.isOptional;
    append(this.#pending, nameOf(key), update);
    if (!this.#defers || performance.now() >= this.#nextWrite) await this.flush();
  }

  async flush(): Promise<void> {
    if (this.#pending.size === 0) return;
    const { saveCassette } = await import('./save.ts');
    let start = 0;
    const entries = (): Entry[] => {
      start = performance.now();
      const groups = this.#groups(this.#overwritesDamage) ?? new Map<string, Entry[]>();
      for (const name of this.#pending.keys()) groups.set(name, this.#updated(name, groups.get(name) ?? []));
      return [...groups.values()].flat();
    };
    await saveCassette(this.#path, entries, () => {
      this.#pending.clear();
      this.#cached = undefined;
      this.#nextWrite = performance.now() + (performance.now() - start) * RUNNING_PER_WRITING;
    }).catch((error: unknown) => {
      this.#pending.clear();
      if (this.#mustWrite) throw error;
    });
  }

  #updated(name: string, entries: Entry[]): Entry[] {
    return (this.#pending.get(name) ?? []).reduce((now, update) => update(now), entries);
  }

  #groups(overwritesDamage: boolean): Map<string, Entry[]> | undefined {
    try {
      const entries = readCassette(this.#path);
      const groups = new Map<string, Entry[]>();
      for (const entry of entries ?? []) append(groups, nameOf(entry), entry);
      return entries && groups;
    } catch (error) {
      if (overwritesDamage && !(error instanceof OtherFileError)) return undefined;
      throw error;
    }
  }

  /** A text that changes whenever the file does. It is empty for a file that cannot be read. */
  #version(): string {
    try {
      const { ino, size, mtimeMs } = statSync(this.#path);
      return `${ino} ${size} ${mtimeMs}`;
    } catch {
      return '';
    }
  }
}
