// Lets `npm test` and `npm start` work on a fresh clone, and again after the lockfile changes.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json') - 1000) {
  execSync('npm ci --include=dev', { stdio: 'inherit' });
}
