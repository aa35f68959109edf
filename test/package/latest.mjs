// Runs the conformance suite on the newest release of every framework, each in a project of its own.
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { readmeFiles, writeFiles } from '../docs/extract.mjs';
import { CHECKOUT, Project, pack, versionsOf } from './project.mjs';

const tarball = pack();
const { NODE_24_BIN } = process.env;
const env = NODE_24_BIN ? { PATH: NODE_24_BIN + delimiter + process.env.PATH } : {};

/** The packages that a file imports, itself or through other files of ours. */
function packagesOf(file) {
  return [...readFileSync(file, 'utf8').matchAll(/^import .* from '(?!node:)(.+)';$/gm)].flatMap(([, name]) =>
    name.startsWith('.') ? packagesOf(join(dirname(file), name)) : /^(@[^/]+\/)?[^/]+/.exec(name)[0],
  );
}

for (const file of readdirSync(join(CHECKOUT, 'test/conformance')).filter((name) => name.endsWith('.test.ts'))) {
  test(file, (t) => {
    const names = [...new Set(packagesOf(join(CHECKOUT, 'test/conformance', file)))];
    const newest = Object.fromEntries(names.map((name) => [name, 'latest']));
    const project = new Project(undefined, env).install({
      ...newest,
      ...versionsOf('vitest'),
      'agent-matchers': tarball,
    });
    for (const folder of ['test/conformance', 'test/support']) project.copy(folder, folder);
    writeFiles(
      readmeFiles().filter((other) => other.file === 'vitest.config.ts'),
      project.folder,
    );
    t.diagnostic(
      names
        .map((name) => `${name} ${JSON.parse(project.read(`node_modules/${name}/package.json`)).version}`)
        .join(', '),
    );
    project.passes(`npx vitest run --testTimeout 30000 test/conformance/${file}`, /Test Files +1 passed/);
  });
}
