// Records one entry after another to a cassette, and prints the name of each that was saved.
import { writeSync } from 'node:fs';

const [folder, path, name, count] = process.argv.slice(2);
const { saveCassette } = await import(`${folder}/save.mjs`);
const { readCassette } = await import(`${folder}/file.mjs`);
for (let index = 0; index < Number(count); index++) {
  const entry = { agent: `${name}-${index}`, tool: 'search', input: 'x'.repeat(2000), live: true };
  const update = () => [...(readCassette(path) ?? []), entry];
  await saveCassette(path, update, () => writeSync(1, `${entry.agent}\n`));
}
