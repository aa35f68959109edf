// The releases of the matrix, and the table that docs/versions.md makes of their results.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const PAGE = path('../../docs/versions.md');

/**
 * Each is `{ name, packages, suites, isRequestsOnly?, isQuick?, needsNode24? }`. `packages` has exact versions, `suites` the
 * test files, and CI runs the quick ones.
 */
export const RELEASES = readdirSync(path('releases'))
  .sort()
  .flatMap((file) => JSON.parse(readFileSync(path(`releases/${file}`), 'utf8')));

export const resultsFile = ({ name }) => path(`results/${name.replace(/^@/, '').replace(/[^\w.]+/g, '-')}.json`);

export function table() {
  const rows = RELEASES.filter((release) => existsSync(resultsFile(release))).map((release) => {
    const { right, skipped, gaps } = JSON.parse(readFileSync(resultsFile(release), 'utf8'));
    const problems = [...new Set(Object.values(gaps))];
    const level = release.isRequestsOnly ? 'Requests only' : problems.length > 0 ? 'Driver, with gaps' : 'Driver';
    const named = release.isRequestsOnly ? '' : problems.map((problem) => `It ${problem}`).join('. ');
    return `| ${release.name} | ${level} | ${right} | ${Object.keys(gaps).length} | ${skipped} | ${named} |\n`;
  });
  return `| Release | Level | Right | Gap | Does not apply | Gaps |\n|---|---|---|---|---|---|\n${rows.join('')}`;
}

export function writeTable() {
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(/^\| Release \|.*\n(\|.*\n)+/m, () => table()),
  );
}
