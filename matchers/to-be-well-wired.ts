import { UsageError } from '../src/support/usage-error.ts';
import { readTeam } from '../src/team/describe.ts';
import { plural } from '../src/trace/print.ts';
import { holdsTrace } from '../src/trace/read.ts';
import type { RunnerContext } from './support/compare.ts';
import { checkArgumentCount, headerOf, type Matcher, withHeader } from './support/define.ts';

export const toBeWellWired: Matcher = function (this: RunnerContext | undefined, received, ...args) {
  const header = headerOf('toBeWellWired', args, this?.isNot === true, 'team');
  try {
    checkArgumentCount(args, 0);
    if (holdsTrace(received)) throw new UsageError('Received a run. Pass the team itself.');
    const { graph, findings, doubts = [] } = readTeam(received, 'toBeWellWired');
    if (!findings) throw new UsageError(`The team has no wiring that can be checked. ${graph.hidden.join(' ')}`);
    if (findings.length === 0 && doubts.length > 0) throw new UsageError(doubts.join('\n'));
    const found =
      findings.length === 0
        ? `Nothing is wrong with the ${plural(graph.agents.length, 'agent')} and ${plural(graph.handoffs.length, 'handoff')} of ${graph.name}.`
        : [`Found ${plural(findings.length, 'problem')}:`, ...findings.map((finding) => `- ${finding}`)].join('\n');
    const unchecked = graph.hidden.length > 0 ? `\n\nNot checked: ${graph.hidden.join(' ')}` : '';
    return { pass: findings.length === 0, message: () => `${header}\n\n${found}${unchecked}` };
  } catch (error) {
    throw withHeader(error, header, 'toBeWellWired');
  }
};
