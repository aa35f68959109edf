import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { isObject, jsonIn } from '../trace/values.ts';
import { cassetteText, type Entry } from './file.ts';

/** A lock is held for one read and one write. One that is older was left by a process that died. */
const STALE_MS = 5000;
const WAIT_MS = 20;
const UNFINISHED = '.saving';

/**
 * Replaces a cassette with what `update` gives, while no other process can.
 * Where it gives `undefined` the file is only touched, which tells other processes that it is in use.
 */
export async function saveCassette(
  path: string,
  update: () => Entry[] | undefined,
  onSaved: () => void,
): Promise<void> {
  try {
    mkdirSync(dirname(path), { recursive: true });
    const release = await lock(resolve(path));
    try {
      const entries = update();
      const target = existsSync(path) ? realpathSync(path) : path;
      removeLeftovers(target);
      if (entries) replace(target, cassetteText(entries));
      else if (existsSync(path)) touch(path);
      onSaved();
    } finally {
      release();
    }
  } catch (cause) {
    throw new UsageError(`The cassette ${path} was not saved: ${messageOf(cause)}`, { cause });
  }
}

/** The library names its temporary file `<path>.<number>`, which could be a user's backup. This name cannot. */
function replace(path: string, text: string): void {
  writeFileAtomic.sync(path + UNFINISHED, text, { mode: statSync(path, { throwIfNoEntry: false })?.mode });
  renameSync(path + UNFINISHED, path);
}

/** Removes what a recorder left that was killed while it wrote. Under the lock, no other is writing. */
function removeLeftovers(path: string): void {
  for (const name of readdirSync(dirname(path))) {
    if (!name.startsWith(basename(path))) continue;
    const [file, suffix] = [join(dirname(path), name), name.slice(basename(path).length)];
    // Earlier releases left `<path>.<number>`. Such a file that is whole may be a backup.
    const isCutOff = /^\.\d{5,10}$/.test(suffix) && jsonIn(readFileSync(file, 'utf8')) === undefined;
    if (isCutOff || suffix.replace(/\.\d+$/, '') === UNFINISHED) rmSync(file);
  }
}

/** The library's own retries would wait on timers that a test may have faked. */
async function lock(path: string): Promise<() => void> {
  for (let waited = 0; ; waited += WAIT_MS) {
    try {
      return lockfile.lockSync(path, { realpath: false, stale: STALE_MS });
    } catch (error) {
      if (!isObject(error) || error.code !== 'ELOCKED' || waited > 2 * STALE_MS) throw error;
      await sleep(WAIT_MS);
    }
  }
}

/** By a step from its own time, since the clock may be faked. */
function touch(path: string): void {
  const { atime, mtimeMs } = statSync(path);
  utimesSync(path, atime, (mtimeMs + 1) / 1000);
}
