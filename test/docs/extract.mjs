// Turns the code in the README and docs/ into files that the tests run.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const ROOT = new URL('../../', import.meta.url);
const FILE_NAME = /^(?:\/\/|#) (\S+\.\w+)\n/;

/** A page's fenced blocks. One whose first line is a comment with a path is that file. */
export function blocksOf(page) {
  const text = readFileSync(new URL(page, ROOT), 'utf8').replaceAll('\r\n', '\n');
  return [...text.matchAll(/^```(.*)\n([\s\S]*?)^```$/gm)].map(([, language, code]) => ({
    language,
    code,
    file: FILE_NAME.exec(code)?.[1],
  }));
}

export function writeFiles(files, folder) {
  for (const { file, code } of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), code);
  }
}

/** The project that a reader of the README ends up with, and the snapshot that its test must give. */
export function readmeFiles() {
  const code = readFileSync(new URL('readme.snap', import.meta.url), 'utf8');
  return [...blocksOf('README.md').filter(({ file }) => file), { file: 'test/__snapshots__/team.test.ts.snap', code }];
}

/** Each `ts` block with no path is the body of a test, which may use the README's `team`, `script` and `result`. */
function asTestFile(bodies) {
  const IMPORT = /^import .*\n/gm;
  const readme = readmeFiles().find(({ file }) => file === 'test/team.test.ts').code;
  const lines = [
    ...new Set(bodies.flatMap(({ code }) => code.match(IMPORT) ?? [])),
    ...readme.match(IMPORT),
    `const script = ${/script: (\{[\s\S]*?\n {4}\})/.exec(readme)[1]};`,
    "const result = await run(team, 'Write about otters', { script });",
    ...bodies.map(({ code }, index) => `test('block ${index + 1}', async () => {\n${code.replace(IMPORT, '')}});`),
  ];
  return { file: 'test/blocks.test.ts', code: lines.join('\n') };
}

/** Writes a folder for each page. A block marked `ts sketch` is left out. */
export function extractDocs(folder) {
  rmSync(folder, { recursive: true, force: true });
  writeFiles(readmeFiles(), join(folder, 'README'));
  const app = readmeFiles().filter(({ file }) => file.startsWith('src/'));
  for (const page of readdirSync(new URL('docs/', ROOT)).filter((name) => name.endsWith('.md'))) {
    const blocks = blocksOf(`docs/${page}`).filter(({ language }) => !language.endsWith(' sketch'));
    const bodies = blocks.filter(({ language, file }) => language === 'ts' && !file);
    const files = [...app, ...blocks.filter(({ file }) => file), ...(bodies.length > 0 ? [asTestFile(bodies)] : [])];
    writeFiles(files, join(folder, page.replace(/\.md$/, '')));
  }
}
