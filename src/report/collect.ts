import { attempts } from '../run/attempt.ts';
import { collector, type OpenRun } from '../run/collector.ts';
import { type ExcerptListener, ON_EXCERPT } from '../trace/excerpt.ts';
import { EvidenceLog } from './evidence-log.ts';
import { OpenRuns, type Send } from './open-runs.ts';
import type { Collected } from './records.ts';
import { contentOf } from './run-record.ts';

/** Each sends the runs that are left unfinished. */
interface Endings {
  endTest(test: unknown): void;
  /** For the runs of hooks, and of tests whose end no hook tells, such as Jest's concurrent ones. */
  endFile(): void;
}

/** Sends runs, and what messages say of them, to the reporter. Both functions are asked in the context of a test. */
export function collectRuns(
  receiver: () => (record: Collected) => void,
  currentTest: () => unknown = () => undefined,
): Endings {
  const evidence = new EvidenceLog(receiver);
  const open = new OpenRuns();
  let nextId = 0;
  /** The id of a record that is sent only if its test ends first, and the function that sends it. */
  const cutOffRecord = ({ team, redact }: Pick<OpenRun, 'team' | 'redact'>, context: object): [number, Send] => {
    const [receive, id, trial] = [receiver(), nextId++, attempts.getStore()?.trial];
    return [id, (trace) => receive({ id, trial, isCutOff: true, ...contentOf(team, trace, redact, context) })];
  };
  collector.begin = (team) => {
    const [receive, id, trial] = [receiver(), nextId++, attempts.getStore()?.trial];
    return (trace, redact, context) => {
      receive({ id, trial, completes: open.cutOffAs(trace), ...contentOf(team, trace, redact, context) });
      evidence.register(trace, id, receive);
    };
  };
  collector.watch = (run) => open.watch(run, currentTest(), ...cutOffRecord(run, run.session.context));
  collector.watchUser = (chat) => open.watchUser(chat.turns, currentTest(), ...cutOffRecord(chat, chat.context));
  collector.failTrial = (trace) => evidence.note(trace, []);
  const listener: ExcerptListener = (trace, marked, text) => evidence.note(trace, marked, text);
  Reflect.set(globalThis, ON_EXCERPT, listener);
  return { endTest: (test) => open.cutOff((other) => other === test), endFile: () => open.cutOff(() => true) };
}
