import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { globSync } from 'tinyglobby';
import { check, listOf, NON_EMPTY } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { brief } from '../trace/print.ts';
import { isPlainObject } from '../trace/values.ts';
import type { LoadedCase } from './case.ts';
import { CaseReader } from './case-reader.ts';
import * as schemas from './schema.ts';
import { parseAt } from './schema.ts';
import { asData, Source } from './source.ts';
import type { Scenario } from './types.ts';

export interface LoadedScenario extends Scenario {
  cases: LoadedCase[];
}

export function filesOf(pattern: string | readonly string[]): string[] {
  const patterns = [pattern].flat();
  check(
    patterns.length > 0 ? patterns : undefined,
    listOf("a glob such as 'scenarios/*.yaml', or a list of them", NON_EMPTY),
    'The pattern',
  );
  const ignore = patterns.flatMap((glob) => (glob.startsWith('!') ? glob.slice(1) : []));
  const files = patterns
    .filter((glob) => !glob.startsWith('!'))
    .flatMap((glob) => {
      const found = statSync(glob, { throwIfNoEntry: false })?.isFile()
        ? [glob]
        : globSync(glob, { ignore, expandDirectories: false }).sort();
      if (found.length === 0) throw new UsageError(`No scenario file matches ${brief(glob)} in ${process.cwd()}.`);
      return found;
    });
  return [...new Set(files)];
}

export function loadScenario(file: string): LoadedScenario {
  const source = new Source(file);
  const { root } = source;
  const key = isPlainObject(root) && 'scenarios' in root ? 'scenarios' : 'cases';
  if (!isPlainObject(root))
    throw source.error(
      [],
      `A scenario file must have \`cases\` or \`scenarios\`, but this one is ${root === null ? 'empty' : brief(asData(root))}.`,
    );
  const { name = basename(file), [key]: cases } = parseAt(
    schemas.File.pick({ name: true, cases: true, scenarios: true }),
    root,
    [],
    source,
  );
  parseAt(schemas.FileKeys, root, [], source);
  if (!cases) throw source.error([], 'A scenario file must have a list of `cases` or `scenarios`.');
  const misplaced = Object.keys(root).find(
    (other) => other !== key && (['cases', 'cassette'].includes(other) || schemas.looksLikeCheck(other)),
  );
  if (isPlainObject(root.metadata) && 'minAgents' in root.metadata)
    throw source.error(['metadata', 'minAgents'], '`metadata.minAgents` belongs in a case.');
  if (misplaced)
    throw source.error(
      [misplaced],
      misplaced === 'cases'
        ? 'The file has both `cases` and `scenarios`. Keep one.'
        : `\`${misplaced}\` belongs in a case.`,
    );
  return {
    name,
    file,
    cases: cases.map((item, index) => new CaseReader(source, root, item, [key, index]).read(index)),
  };
}
