// Makes the process that writes the report's page kill itself once half of that is on disk.
const fs = require('node:fs');

const { writeFileSync } = fs;
fs.writeFileSync = (path, content, ...rest) => {
  if (!String(path).includes('index.html')) return writeFileSync(path, content, ...rest);
  writeFileSync(path, content.slice(0, content.length / 2), ...rest);
  writeFileSync('killed.txt', 'Half of the page was written.');
  process.kill(process.pid, 'SIGKILL');
};
require('node:module').syncBuiltinESMExports();
