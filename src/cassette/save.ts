import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../support/usage-error.ts';
import { uuid } from '../support/uuid.ts';
import { messageOf } from '../trace/capture.ts';
import { cassetteText, type Entry } from './file.ts';
import { lockOf } from './path.ts';

// The lock is a folder beside the cassette, in which its holder writes the new file. Whoever takes over a stale lock
// deletes that file with it, so a holder that was only slow cannot overwrite newer entries: its rename fails.

/** A lock is held for one read and one write. One that is older was left by a process that died. */
const STALE_MS = 5000;
const WAIT_MS = 20;
const MAX_WAIT_MS = 60_000;
/** Another process holds the lock, or has taken it over. */
const LOCKED = ['EEXIST', 'ENOENT'];

/** Replaces a cassette with what `update` gives, while no other process can. `update` may be called more than once. */
export async function saveCassette(path: string, update: () => Entry[], onSaved: () => void): Promise<void> {
  try {
    fs.mkdirSync(dirname(path), { recursive: true });
    const target = fs.existsSync(path) ? fs.realpathSync(path) : path;
    const lock = lockOf(target);
    for (let waited = 0; ; waited += WAIT_MS) {
      try {
        if (replaceUnder(lock, target, update)) return onSaved();
      } catch (error) {
        if (!LOCKED.includes((error as NodeJS.ErrnoException).code ?? '') || waited > MAX_WAIT_MS) throw error;
      }
      // Fake timers replace `Date`, but not this clock.
      const age = performance.timeOrigin + performance.now() - (statOf(lock)?.mtimeMs ?? Number.NaN);
      if (Math.abs(age) > STALE_MS) await fs.promises.rm(lock, { recursive: true }).catch(() => {});
      else await sleep(WAIT_MS);
    }
  } catch (cause) {
    throw new UsageError(`The cassette ${path} was not saved: ${messageOf(cause)}`, { cause });
  }
}

/** Returns false if a takeover let two processes into the lock. */
function replaceUnder(lock: string, target: string, update: () => Entry[]): boolean {
  const draft = join(lock, uuid());
  fs.mkdirSync(lock);
  const descriptor = fs.openSync(draft, 'wx');
  try {
    if (fs.readdirSync(lock).length > 1) return false;
    const old = statOf(target);
    if (old) fs.fchmodSync(descriptor, old.mode);
    fs.writeFileSync(descriptor, cassetteText(update()));
    fs.fsyncSync(descriptor);
    fs.renameSync(draft, target);
    return true;
  } finally {
    fs.closeSync(descriptor);
    fs.rmSync(draft, { force: true });
    try {
      fs.rmdirSync(lock);
    } catch {
      // The lock is now another process's.
    }
  }
}

function statOf(path: string): fs.Stats | undefined {
  return fs.statSync(path, { throwIfNoEntry: false });
}
