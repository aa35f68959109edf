import { stripVTControlCharacters } from 'node:util';
import { messageOf } from '../../src/trace/capture.ts';
import { excerpt } from '../../src/trace/excerpt.ts';
import { outline } from '../../src/trace/outline.ts';
import { indent, plural, shorten } from '../../src/trace/print.ts';
import { reportedSecretsOf } from '../../src/trace/secrets.ts';
import { append } from '../../src/trace/values.ts';
import type { FailedTrial } from '../../src/trials/result.ts';

const MAX_GROUPS = 5;
const MAX_INDEXES = 10;

/** The failed trials in groups of one cause and one path, the largest first, each with its first trial's message. */
export function describeFailures(failed: FailedTrial[]): string[] {
  const groups = new Map<string, FailedTrial[]>();
  for (const trial of failed) {
    const path = trial.trace && outline(trial.trace, { inputs: false, outputs: false, text: false });
    append(groups, `${causeOf(trial)}\n${path}`, trial);
  }
  const sorted = [...groups.values()].sort((a, b) => b.length - a.length);
  const rest = sorted.slice(MAX_GROUPS).flat().length;
  return [
    ...sorted.slice(0, MAX_GROUPS).map(describeGroup),
    ...(rest > 0 ? [`… and ${plural(rest, 'trial')} that failed in other ways.`] : []),
  ];
}

function textOf({ error, trace }: FailedTrial): string {
  const text = stripVTControlCharacters(messageOf(error));
  return trace ? reportedSecretsOf(trace).maskMessage(text) : text;
}

/** Our own first line is the assertion. Another's often quotes the value, which varies. */
function causeOf(trial: FailedTrial): string {
  const [first = ''] = textOf(trial).split('\n');
  return first.startsWith('expect(') ? first : first.replace(/^expected .*? to /, '').replace(/\d+/g, '0');
}

function describeGroup(group: FailedTrial[]): string {
  const first = group[0] as FailedTrial;
  const indexes = group.slice(0, MAX_INDEXES + 1).map(({ index }, shown) => (shown < MAX_INDEXES ? index : '…'));
  const text = textOf(first);
  const details =
    /^Run \w+/m.test(text) || !first.trace ? shorten(text, 6000) : `${shorten(text, 1000)}\n\n${excerpt(first.trace)}`;
  return `${plural(group.length, 'trial')} (${indexes.join(', ')}) failed like this:\n\n${indent(details).replace(/^ +$/gm, '')}`;
}
