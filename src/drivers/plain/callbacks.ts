import type { Reports } from '../../session/reported/reports.ts';
import type { Session } from '../../session/session.ts';
import { check, NON_EMPTY } from '../../support/check.ts';
import { printName } from '../../trace/text.ts';
import type { SystemCallbacks } from './types.ts';

/**
 * Gives a function that makes the callbacks for one channel. A streaming system may report one thing both through its
 * callbacks and through its events, so only the first channel to report it counts.
 */
export function channelsFor(reports: Reports, session: Session): () => SystemCallbacks {
  const accepted = new Map<string, number>();
  return () => {
    const seen = new Map<string, number>();
    const report = (source: string, names: Record<string, unknown>, record: () => void): void => {
      session.enforce(() => {
        for (const [what, name] of Object.entries(names))
          check(name, NON_EMPTY, `The ${what} that the system gave ${source}`);
      });
      const key = JSON.stringify([source, names]);
      const count = (seen.get(key) ?? 0) + 1;
      seen.set(key, count);
      if (count <= (accepted.get(key) ?? 0)) return;
      accepted.set(key, count);
      record();
    };
    return {
      onAgentStart: (agent, input) => report('onAgentStart', { agent }, () => reports.start(agent, input)),
      onAgentEnd: (agent, output) => report('onAgentEnd', { agent }, () => reports.end(agent, output)),
      onToolUse: (agent, tool, input) =>
        report('onToolUse', { agent, tool }, () => {
          reports.use(agent, tool, input);
          checkReportedTool(session, tool);
        }),
      onMessage: (from, to, sent) =>
        report('onMessage', { sender: from, recipient: to }, () => reports.send(from, to, sent)),
      onError: (agent, error) =>
        report('onError', agent ? { agent } : {}, () => reports.fail(agent || undefined, error)),
    };
  };
}

/** A plain system runs its own tools. Throwing from its report is all that can stop one. */
export function checkReportedTool(session: Session, tool: string): void {
  if (!session.stubs.forbids(tool)) return;
  session.refuse(
    `The system reported a call to ${printName(tool)}, which ${session.stubs.forbidder} does not allow. A plain system runs its own tools, so it may have run. ${session.stubs.adviceOn(tool, false)}`,
  );
}
