import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { globSync } from 'tinyglobby';
import { check, listOf, NON_EMPTY } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { brief } from '../trace/print.ts';
import { isPlainObject } from '../trace/values.ts';
import { readCase } from './case-reader.ts';
import { Part } from './part.ts';
import * as schemas from './schema.ts';
import { asData, readSource } from './source.ts';
import type { LoadedScenario } from './types.ts';
import { variablesOf } from './variables.ts';

const GLOBS = listOf("a glob such as 'scenarios/*.yaml', or a list of them", NON_EMPTY);

export function filesOf(pattern: string | readonly string[]): string[] {
  const patterns = [pattern].flat();
  check(patterns.length > 0 ? patterns : undefined, GLOBS, 'The pattern');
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
  const source = readSource(file);
  const { root } = source;
  const top = new Part(source, [], root);
  if (!isPlainObject(root)) {
    const found = root === null ? 'empty' : brief(asData(root));
    throw top.error(`A scenario file must have \`cases\` or \`scenarios\`, but this one is ${found}.`);
  }
  const key = 'scenarios' in root ? 'scenarios' : 'cases';
  const head = top.parse(schemas.File.pick({ name: true, cases: true, scenarios: true }));
  top.parse(schemas.FileKeys);
  if (!head[key]) throw top.error('A scenario file must have a list of `cases` or `scenarios`.');
  if (key === 'scenarios' && 'cases' in root)
    throw top.at('cases').error('The file has both `cases` and `scenarios`. Keep one.');
  if (isPlainObject(root.metadata) && 'minAgents' in root.metadata)
    throw top.at('metadata').at('minAgents').error('`metadata.minAgents` belongs in a case.');
  const misplaced = Object.keys(root).find((other) => other === 'cassette' || schemas.looksLikeCheck(other));
  if (misplaced) throw top.at(misplaced).error(`\`${misplaced}\` belongs in a case.`);
  const variables = variablesOf(top);
  const cases = top.at(key).items.map((item, index) => readCase(top, item, index, variables));
  return { name: head.name ?? basename(file), file, cases };
}
