import { answerOf, eventsOf } from './events.ts';
import { ENDINGS, outlineLines } from './outline.ts';
import { brief, plural } from './print.ts';
import { reportedSecretsOf } from './secrets.ts';
import type { Trace } from './types.ts';

const MAX_LINES = 40;
const MAX_MARKS = 5;
const CONTEXT_LINES = 3;
const EDGE_LINES = 8;

/** The global under which a reporter listens, to learn which run a message is about and what it marks. */
export const ON_EXCERPT: unique symbol = Symbol.for('agent-matchers.2.on-excerpt');
export type ExcerptListener = (trace: Trace, marked: readonly object[], text: string) => void;

/** The outline for a message: values cut short, `>` beside each marked span, and a long run cut down around them. */
export function excerpt(trace: Trace, marked: readonly object[] = [], ending: string = ENDINGS[trace.status]): string {
  const wanted = new Set(marked);
  const secrets = reportedSecretsOf(trace);
  const value = (shown: unknown): string => brief(secrets.mask(shown), 100);
  const lines = outlineLines(trace, {}, { value, answerOf, showsStatus: true });
  const marks = lines.flatMap(({ subjects }, index) => (subjects.some((subject) => wanted.has(subject)) ? index : []));
  const firstMarks = marks.slice(0, MAX_MARKS);
  const isKept = (index: number): boolean =>
    lines.length <= MAX_LINES ||
    index < EDGE_LINES ||
    index >= lines.length - EDGE_LINES ||
    firstMarks.some((mark) => Math.abs(mark - index) <= CONTEXT_LINES);

  const steps = eventsOf(trace).steps.length;
  const count = steps === 0 ? '' : ` ${trace.status === 'completed' ? 'in' : 'after'} ${plural(steps, 'step')}`;
  const text = [`Run ${ending}${count}`];
  let next = 0;
  for (const [index, line] of lines.entries()) {
    if (!isKept(index)) continue;
    if (index > next) text.push(`    … ${plural(index - next, 'line')}`);
    next = index + 1;
    text.push(`  ${marks.includes(index) ? '>' : ' '} ${'  '.repeat(line.depth)}${line.text}`);
  }
  const whole = text.join('\n');
  (Reflect.get(globalThis, ON_EXCERPT) as ExcerptListener | undefined)?.(trace, marked, whole);
  return whole;
}
