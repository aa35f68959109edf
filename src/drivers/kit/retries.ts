import type { Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { Message } from '../../trace/types.ts';

/**
 * The step for a model call. A retry or a fallback sends the prompt of a failed step again, and is still that step,
 * unless its agent has taken another since. `caller` stands for whoever would send the retry.
 */
export function stepOrRetry(
  session: Session,
  caller: unknown,
  prompt: Message[],
  startStep: () => StepRecorder,
): StepRecorder {
  const byCaller = session.slot('retriable-steps', () => new Map<unknown, StepRecorder[]>());
  const candidates = (byCaller.get(caller) ?? []).filter((step) => step.span.status !== 'ok' && step.isLatest);
  const retried = candidates.find((step) => step.span.status === 'error' && isSamePrompt(step.prompt.messages, prompt));
  const step = retried ?? startStep();
  byCaller.set(caller, retried ? candidates : [...candidates, step]);
  return step;
}

function isSamePrompt(a: Message[], b: Message[]): boolean {
  return (
    a.length === b.length &&
    a.every(({ role, content }, index) => role === b[index]?.role && content === b[index].content)
  );
}
