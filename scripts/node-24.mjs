// Runs Node.js with these arguments: the one in NODE_24_BIN if that is set, and otherwise this one.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

const { NODE_24_BIN } = process.env;
if (!NODE_24_BIN && Number.parseInt(process.versions.node, 10) < 22) {
  console.error('This needs Node.js 22.13 or later. Run it on that, or set NODE_24_BIN to a folder that holds it.');
  process.exit(1);
}
const node = NODE_24_BIN ? join(NODE_24_BIN, 'node') : process.execPath;
process.exitCode = spawnSync(node, process.argv.slice(2), { stdio: 'inherit' }).status ?? 1;
