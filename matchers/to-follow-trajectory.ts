import { BOOLEAN, check, checkOptions, rule } from '../src/support/check.ts';
import { UsageError } from '../src/support/usage-error.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { eventReader } from './support/expected-events.ts';
import { trajectoryVerdict } from './support/trajectory.ts';
import type { OrderOptions } from './types.ts';

export const toFollowTrajectory: Matcher = defineMatcher(
  'toFollowTrajectory',
  (subject, events: unknown[], options?: OrderOptions) => {
    check(events, rule("a list of events, such as [{ tool: 'search' }]", Array.isArray), 'The trajectory');
    checkOptions(options, { ordered: BOOLEAN, exact: BOOLEAN }, 'toFollowTrajectory');
    if (events.length === 0) {
      throw new UsageError(
        'The trajectory is empty, so this cannot fail. To assert that no tool ran, use toUseOnlyTools([]).',
      );
    }
    const read = eventReader(subject);
    const groups = Array.from(events, (entry, index) => {
      if (!Array.isArray(entry)) return [read(entry, `events[${index}]`)];
      if (entry.length === 0)
        throw new UsageError(`events[${index}] is an empty group, which checks nothing. Remove it.`);
      return Array.from(entry, (member, inner) => read(member, `events[${index}][${inner}]`));
    });
    subject.requireAgents();
    return trajectoryVerdict(subject, options?.ordered === false ? [groups.flat()] : groups, options?.exact);
  },
);
