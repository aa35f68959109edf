import { UsageError } from '../support/usage-error.ts';
import { printDifferences } from '../trace/differences.ts';
import { MASK } from '../trace/masking.ts';
import { plural, printName } from '../trace/print.ts';
import type { EntryIndex } from './entry-index.ts';
import { type Query, queryOf } from './file.ts';
import { differencesBetween } from './json.ts';
import { type Normalize, normalized } from './normalize.ts';
import type { CassetteOptions } from './options.ts';

const MASK_NOTE = `A masked value was replayed as ${MASK} or as a substitute. If a tool refused that or worked with it, recording again will not help: add the tool to \`tools\`, stub it, or mask less.`;

/** The error for a query that a replay cannot answer. `index` is absent where there is no file. */
export function missError(
  agent: string,
  query: Query,
  index: EntryIndex | undefined,
  options: CassetteOptions,
  hasReplayedMask: boolean,
): Error {
  const subject = `${printName(agent)}'s ${'tool' in query ? `call to ${printName(query.tool)}` : 'model request'}`;
  const summary = index
    ? `${subject} is not in the cassette ${options.path}. ${explain(agent, query, index, options.normalize)}`
    : `${subject} cannot be replayed: there is no cassette ${options.path}.`;
  const { VITEST, JEST_WORKER_ID } = process.env;
  const runner = VITEST ? 'npx vitest run' : JEST_WORKER_ID ? 'npx jest' : 'npm test';
  const advice = `To record it, ${options.record ? "remove `record: 'none'` and " : ''}run: AGENT_RECORD=missing ${runner}`;
  return new UsageError([summary, ...(hasReplayedMask ? [MASK_NOTE] : []), advice].join('\n\n'));
}

function explain(agent: string, query: Query, index: EntryIndex, normalize: Normalize): string {
  const wanted = normalized(query, normalize);
  const candidates = index.entries
    .filter((entry) => 'tool' in entry === 'tool' in query)
    .map((entry) => ({ entry, differences: differencesBetween(normalized(queryOf(entry), normalize), wanted) }));
  const same = candidates.filter(({ differences }) => differences.length === 0).length;
  if (same > 0) return `It was recorded ${plural(same, 'time')}, and each entry plays once.`;
  const rank = ({ entry }: (typeof candidates)[number]): number =>
    (entry.agent === agent ? 0 : 2) + (index.played.has(entry) ? 1 : 0);
  const [nearest] = candidates.sort((a, b) => rank(a) - rank(b) || a.differences.length - b.differences.length);
  if (!nearest) return 'The file has nothing of the kind for this run.';
  return `The nearest entry, of ${printName(nearest.entry.agent)}, differs (- recorded, + now):\n\n${printDifferences(nearest.differences)}`;
}
