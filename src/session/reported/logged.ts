import type { Activation, AgentTrace } from '../../trace/types.ts';
import type { Session } from '../session.ts';
import { reportedActivation, reportedCall } from './reports.ts';

const START = /^(agent[_ -]?)?start(ed)?$/i;
const END = /^(agent[_ -]?)?end(ed)?$/i;

/**
 * The activations that a result's `traces` describe. `start` and `end` entries bracket one. Otherwise neighbouring
 * entries of one agent make one, and they follow each other unless their timestamps and durations overlap.
 */
export function loggedActivations(listed: AgentTrace[], session: Session): Activation[] {
  const isTimed = listed.every(({ timestamp }) => timestamp !== undefined);
  const traces = isTimed ? listed.toSorted((a, b) => Number(a.timestamp) - Number(b.timestamp)) : listed;
  const { clock } = session.recorder;
  const activations: Activation[] = [];
  const bracketed: Activation[] = [];
  /** Activations without a `start` entry that may still be running, each with the time at which it ended. */
  let running: { activation: Activation; endsAt: number }[] = [];

  for (const [index, entry] of traces.entries()) {
    const { agent, action, timestamp, durationMs } = entry;
    const isStart = START.test(action);
    const endsAt = timestamp !== undefined && durationMs !== undefined ? timestamp + durationMs : -Infinity;
    const isOver = (other: { endsAt: number }): boolean => other.endsAt <= (timestamp ?? Infinity);
    const previous = running.at(-1);
    const continues = previous?.activation.agent === agent && traces[index - 1]?.agent === agent && isOver(previous);

    let activation = isStart ? undefined : bracketed.find((other) => other.agent === agent);
    if (!activation && continues && !isStart) {
      activation = previous.activation;
      previous.endsAt = endsAt;
    }
    if (!activation) {
      running = running.filter((other) => !isOver(other));
      activation = reportedActivation(session, agent, clock.open(), isStart ? 'unfinished' : 'answered');
      activations.push(activation);
      if (isStart) bracketed.push(activation);
      else running.push({ activation, endsAt });
    }

    if (entry.input !== undefined && !('input' in activation)) activation.input = entry.input;
    if (entry.output !== undefined) activation.answer = entry.output;
    for (const tool of entry.toolsUsed ?? []) activation.work.push(reportedCall(session, agent, tool, clock.point()));
    if (END.test(action)) {
      activation.status = 'answered';
      clock.close(activation);
      if (bracketed.includes(activation)) bracketed.splice(bracketed.indexOf(activation), 1);
      running = running.filter((other) => other.activation !== activation);
    }
    // An activation that is still running is extended to the present entry, so that the two overlap.
    for (const other of running) if (other.activation === activation || !isOver(other)) clock.close(other.activation);
  }
  return activations;
}
