import { brief, plural, printName } from '../src/trace/print.ts';
import type { Activation, CutOff } from '../src/trace/types.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { describeEnding, describeEvent, describeOutcome, describeTransfer } from './support/describe.ts';
import { listed } from './support/filter.ts';
import type { Subject } from './support/subject.ts';

const CUT_OFFS = new Map<CutOff, string>([
  ['length', 'was cut off at the limit on its tokens (length)'],
  ['content_filter', "was withheld by the provider's filter (content_filter)"],
  ['refusal', 'was a refusal'],
  ['no_ending', 'may be incomplete: its stream ended with neither a finish reason nor an end mark'],
]);

export const toHaveNoErrors: Matcher = defineMatcher('toHaveNoErrors', (subject) => {
  const problems = [...problemsIn(subject)];
  const isCompleted = subject.trace.status === 'completed';
  const gap = subject.gap({ about: 'errors' });
  if (isCompleted && problems.length === 0) {
    if (gap) throw subject.unknown(gap, 'It is unknown whether anything failed');
    return { pass: true, explain: () => ({ text: 'The run completed, and nothing in it failed or was refused.' }) };
  }
  const summary = isCompleted
    ? `The run completed, but with ${plural(problems.length, 'error')}:`
    : describeEnding(subject.trace);
  const text = listed([summary, ...problems.map((problem) => `  ${problem.text}`)]);
  return { pass: false, explain: () => ({ text, marks: problems.map(({ mark }) => mark) }) };
});

function* problemsIn({ events, trace }: Subject): Generator<{ text: string; mark: object }> {
  if (Number(trace.httpStatus) >= 400)
    yield { text: `The route answered with status ${trace.httpStatus}.`, mark: trace };
  for (const { agent, step } of events.steps) {
    const retried = step.status === 'ok' ? ', and was retried' : '';
    for (const { message } of step.errors)
      yield { text: `${printName(agent)}'s model failed with ${brief(message, 400)}${retried}.`, mark: step };
    if (step.outputError && !step.cutOff)
      yield {
        text: `${printName(agent)}'s reply did not fit its schema: ${brief(step.outputError.message, 400)}.`,
        mark: step,
      };
    // A finish reason that made the step fail is listed already.
    if (!step.cutOff || (step.status === 'error' && !/^(length|content_filter)$/.test(step.cutOff))) continue;
    const ending =
      CUT_OFFS.get(step.cutOff) ?? `has the finish reason ${brief(step.cutOff)}, which is not known to be clean`;
    yield { text: `${printName(agent)}'s reply ${ending}.`, mark: step };
  }
  for (const { activation } of events.agents) {
    for (const { message } of activation.failedAttempts ?? [])
      yield { text: `${printName(activation.agent)} threw ${brief(message, 400)}, and was retried.`, mark: activation };
    const ending = endOf(activation, trace.status === 'completed');
    if (ending) yield { text: `${printName(activation.agent)} ${ending}.`, mark: activation };
  }
  for (const event of events.tools) {
    const { call } = event;
    for (const { message } of call.failedAttempts ?? [])
      yield { text: `${describeEvent(event)}, which threw ${brief(message, 400)}, and was retried.`, mark: call };
    // A sub-agent's failure is listed already.
    const isRelayed = call.branches.some(({ activations }) => activations.at(-1)?.status === 'failed');
    if (call.status === 'rejected' || (call.status === 'error' && !isRelayed))
      yield { text: `${describeEvent(event)}, but ${describeOutcome(call)}`, mark: call };
  }
  for (const { from, transfer } of events.transfers) {
    if (transfer.status === 'rejected') yield { text: describeTransfer(from, transfer), mark: transfer };
  }
  for (const error of trace.failedResults ?? [])
    yield { text: `The system told its model that a tool failed with ${brief(error, 400)}.`, mark: trace };
  for (const report of trace.reported?.errors ?? []) {
    const source = report.agent === undefined ? 'The system' : printName(report.agent);
    yield { text: `${source} reported ${brief(report.error.message, 400)}.`, mark: report };
  }
}

/** How an activation went wrong, where neither its steps nor the run's own ending say so. */
function endOf({ status, error, work, reported }: Activation, isRunCompleted: boolean): string | undefined {
  const isModelFailure = work.some((item) => item.kind === 'step' && item.status === 'error');
  if (status === 'failed') return isModelFailure ? undefined : `failed with ${brief(error?.message, 400)}`;
  if (!isRunCompleted) return undefined;
  if (status === 'step-limit') return 'stopped at its step limit';
  // The AI SDK has no event for many errors, so an agent whose error the app caught looks like this.
  return status === 'unfinished' && !reported ? 'never finished: it threw, or the team did not wait for it' : undefined;
}
