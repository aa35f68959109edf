import { UsageError } from '../support/usage-error.ts';
import { printDifferences } from '../trace/differences.ts';
import { MASK } from '../trace/masking.ts';
import { plural, printName } from '../trace/print.ts';
import type { EntryIndex } from './entry-index.ts';
import { type Query, queryOf } from './file.ts';
import { differencesBetween } from './json.ts';
import type { CassetteOptions } from './options.ts';

/** `what` is such as "writer's model request". `index` is absent where there is no file. */
export function missError(
  what: string,
  agent: string,
  query: Query,
  index: EntryIndex | undefined,
  options: CassetteOptions,
): UsageError {
  const summary = index
    ? `${what} is not in the cassette ${options.path}. ${explain(agent, query, index)}`
    : `${what} cannot be replayed: there is no cassette ${options.path}.`;
  const note = index?.hasPlayedMask
    ? `A masked value was replayed as ${MASK}. If a tool refused that or worked with it, recording again will not help: add the tool to \`tools\`, stub it, or mask less.\n\n`
    : '';
  return new UsageError(`${summary}\n\n${note}${howToRecord(options)}`);
}

function explain(agent: string, query: Query, index: EntryIndex): string {
  const wanted = index.normalized(query);
  const rivals = index.entries
    .filter((entry) => 'tool' in entry === 'tool' in query)
    .map((entry) => ({ entry, differences: differencesBetween(index.normalized(queryOf(entry)), wanted) }));
  const same = rivals.filter(({ differences }) => differences.length === 0).length;
  if (same > 0) return `It was recorded ${plural(same, 'time')}, and each entry plays once.`;
  const rank = ({ entry }: (typeof rivals)[number]): number =>
    (entry.agent === agent ? 0 : 2) + (index.played.has(entry) ? 1 : 0);
  const [nearest] = rivals.sort((a, b) => rank(a) - rank(b) || a.differences.length - b.differences.length);
  if (!nearest) return 'The file has nothing of the kind for this run.';
  return `The nearest entry, of ${printName(nearest.entry.agent)}, differs (- recorded, + now):\n\n${printDifferences(nearest.differences)}`;
}

function howToRecord({ record }: CassetteOptions): string {
  const { VITEST, JEST_WORKER_ID } = process.env;
  const runner = VITEST ? 'npx vitest run' : JEST_WORKER_ID ? 'npx jest' : 'npm test';
  return `To record it, ${record ? "remove `record: 'none'` and " : ''}run: AGENT_RECORD=missing ${runner}`;
}
