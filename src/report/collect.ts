import { attempts } from '../run/attempt.ts';
import { collector } from '../run/collector.ts';
import { type ExcerptListener, ON_EXCERPT } from '../trace/excerpt.ts';
import { EvidenceLog } from './evidence-log.ts';
import { OpenRuns } from './open-runs.ts';
import type { Collected } from './records.ts';
import { contentOf } from './run-record.ts';

/**
 * Sends runs, and what messages say of them, to the reporter. Both functions are asked in the context of a test. Gives
 * a function to call when a test ends, which sends the runs that it has left unfinished.
 */
export function collectRuns(
  receiver: () => (record: Collected) => void,
  currentTest: () => unknown = () => undefined,
): (test: unknown) => void {
  const evidence = new EvidenceLog(receiver);
  const open = new OpenRuns();
  let nextId = 0;
  collector.begin = (team) => {
    const [receive, id, trial] = [receiver(), nextId++, attempts.getStore()?.trial];
    return (trace, redact, context) => {
      receive({ id, trial, completes: open.cutOffAs(trace), ...contentOf(team, trace, redact, context) });
      evidence.register(trace, id, receive);
    };
  };
  collector.watch = (run) => {
    const [receive, id, trial] = [receiver(), nextId++, attempts.getStore()?.trial];
    return open.watch(run, currentTest(), id, (trace) =>
      receive({ id, trial, isCutOff: true, ...contentOf(run.team, trace, run.redact, run.session.context) }),
    );
  };
  collector.watchUser = ({ team, turns, redact, context }) => {
    const [receive, id, trial] = [receiver(), nextId++, attempts.getStore()?.trial];
    return open.watchUser(turns, currentTest(), id, (trace) =>
      receive({ id, trial, isCutOff: true, ...contentOf(team, trace, redact, context) }),
    );
  };
  collector.failTrial = (trace) => evidence.note(trace, []);
  const listener: ExcerptListener = (trace, marked, text) => evidence.note(trace, marked, text);
  Reflect.set(globalThis, ON_EXCERPT, listener);
  return (test) => open.cutOff(test);
}
