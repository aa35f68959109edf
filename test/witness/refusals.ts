/**
 * A refusal is a `UsageError` in place of a run or of an answer. A feature names each one that it causes, as
 * { runs, message, question? }. Any other refusal fails the case, and so does a named one that does not come.
 *
 * - `runs`: which of the case's runs it comes in, from `CHECKED_RUNS` and 'stubbed'.
 * - `message`: a part of the error's message.
 * - `question`: the matcher call that throws, as the error's first line shows it. Without it, `run()` itself rejects.
 */
import { expect } from 'vitest';

/** The runs whose traces the witness asks questions about. */
export const CHECKED_RUNS = ['live', 'recorded', 'replayed', 'scripted in memory', 'scripted in http'];

/** Calls each action, and checks that the refusals among them are exactly those expected. Gives the others' results. */
export async function expectRefusals(label, expected, actions) {
  const results = [];
  const messages = [];
  for (const action of actions) {
    try {
      results.push(await action());
    } catch (error) {
      if (error.name !== 'UsageError') throw Object.assign(error, { message: `${label}: ${error.message}` });
      messages.push(error.message);
    }
  }
  const missing = [];
  for (const refusal of expected) {
    const start = refusal.question ? `expect(run).${refusal.question}\n` : '';
    const index = messages.findIndex((message) => message.startsWith(start) && message.includes(refusal.message));
    if (index < 0) missing.push(refusal);
    else messages.splice(index, 1);
  }
  expect(messages, `${label}: refusals that no feature names`).toEqual([]);
  expect(missing, `${label}: named refusals that did not come`).toEqual([]);
  return results;
}
