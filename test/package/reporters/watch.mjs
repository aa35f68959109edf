// Prints the number of runs in the report after a first run, a rerun of one file, and a rerun after an edit.
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createVitest } from 'vitest/node';

const file = resolve('concurrent.test.mjs');
const original = readFileSync(file, 'utf8');
const counts = [];
const count = () => counts.push(JSON.parse(readFileSync('agent-report/coverage.json', 'utf8')).teams[0].runs);

// With the file watcher off, the only reruns are those asked for here.
const vitest = await createVitest('test', { watch: true }, { server: { watch: { ignored: () => true } } });
try {
  await vitest.start(['concurrent', 'retry']);
  count();
  await vitest.rerunFiles([file]);
  count();
  writeFileSync(file, original.replace("['a', 'b', 'c']", "['a']"));
  vitest.invalidateFile(file);
  await vitest.rerunFiles([file]);
  count();
} finally {
  writeFileSync(file, original);
  await vitest.close();
}
console.log(`Counts: ${counts.join(' ')}`);
