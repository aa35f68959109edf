import type { StepResult, StopCondition } from './types.ts';

/**
 * Why a loop ended after a step whose calls all had results. A condition that the last step meets however many came
 * before it, such as `hasToolCall`, is the agent's way to finish. Any other is a cap.
 */
export async function stopReason(
  stopWhen: StopCondition | StopCondition[] | undefined,
  steps: StepResult[],
): Promise<'finished' | 'cap' | 'none'> {
  if (!stopWhen) return 'cap';
  const last = steps.slice(-1);
  const conditions = [stopWhen].flat();
  for (const isMet of conditions) {
    if ((await isMet({ steps: last })) && (await isMet({ steps: [...last, ...last] }))) return 'finished';
  }
  for (const isMet of conditions) if (await isMet({ steps })) return 'cap';
  return 'none';
}
