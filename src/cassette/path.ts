import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';

/** Throws unless the path leads to a file, or to a place where one could be. */
export function checkPath(path: string): void {
  explained(`The cassette ${path} cannot be read`, () => {
    const existing = nearestExisting(path);
    const stats = statSync(existing);
    if (existing !== resolve(path) && !stats.isDirectory()) throw new Error(`${existing} is a file, not a folder`);
    if (/[\\/]$/.test(path) || (existing === resolve(path) && !stats.isFile()))
      throw new Error('its path must name a file, not a folder or a device');
    // The system has the last word on a name's length and characters, and on links that form a loop.
    statSync(path, { throwIfNoEntry: false });
  });
}

/** Throws if a recording could not be saved, so that no model is paid for one. */
export function checkWritable(path: string): void {
  explained(`The cassette ${path} cannot be written`, () => {
    const target = existsSync(path) ? realpathSync(path) : path;
    accessSync(nearestExisting(dirname(target)), constants.W_OK);
    statSync(lockOf(target), { throwIfNoEntry: false });
  });
}

export const lockOf = (target: string): string => `${target}.lock`;

function nearestExisting(path: string): string {
  const absolute = resolve(path);
  return existsSync(absolute) || dirname(absolute) === absolute ? absolute : nearestExisting(dirname(absolute));
}

function explained(problem: string, check: () => void): void {
  try {
    check();
  } catch (cause) {
    throw new UsageError(`${problem}: ${messageOf(cause)}.`, { cause });
  }
}
