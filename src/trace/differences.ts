import { isSecretData } from './credentials.ts';
import { MASK } from './masking.ts';
import { brief, plural, shorten } from './print.ts';

export type Path = readonly PropertyKey[];

export interface Difference {
  path: Path;
  /** Each is absent for a missing key. */
  expected?: unknown;
  actual?: unknown;
  /** A schema's own words. */
  issue?: string;
  /** `actual` is a mask, so the real value may not differ. */
  isMasked?: boolean;
}

const MAX_DIFFERENCES = 6;
const LEAD_IN = 30;

/** `-` is what was expected and `+` what was found, as in the runners' own diffs. */
export function printDifferences(differences: Difference[]): string {
  const lines = differences.slice(0, MAX_DIFFERENCES).flatMap((difference) => {
    const at = difference.path.length === 0 ? '' : `${printPath(difference.path)}: `;
    if (difference.issue !== undefined) return `  ${at}${shorten(difference.issue, 200)}`;
    const key = String(difference.path.at(-1));
    const shown = (value: unknown): unknown => (isSecretData(key, () => value) ? MASK : value);
    const [expected, actual] = focused(shown(difference.expected), shown(difference.actual));
    return [
      `  - ${at}${'expected' in difference ? brief(expected) : '(missing)'}`,
      `  + ${at}${'actual' in difference ? brief(actual) : '(missing)'}`,
    ];
  });
  if (differences.length > MAX_DIFFERENCES)
    lines.push(`  … and ${plural(differences.length - MAX_DIFFERENCES, 'more difference')}`);
  return lines.join('\n');
}

function printPath(path: Path): string {
  const parts = path.map((key) =>
    typeof key === 'string' && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${brief(key)}]`,
  );
  return parts.join('').replace(/^\./, '');
}

/** Two long strings would be cut off before the place where they differ. */
function focused(expected: unknown, actual: unknown): [unknown, unknown] {
  if (typeof expected !== 'string' || typeof actual !== 'string') return [expected, actual];
  let same = 0;
  while (same < expected.length && expected[same] === actual[same]) same++;
  return same < 2 * LEAD_IN
    ? [expected, actual]
    : [`…${expected.slice(same - LEAD_IN)}`, `…${actual.slice(same - LEAD_IN)}`];
}
