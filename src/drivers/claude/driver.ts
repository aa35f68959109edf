import type { Driver } from '../kit/driver.ts';
import { isQuery } from './query.ts';

/** The Claude Agent SDK has no object for a team, so it runs within a function. Its hooks see the process that it starts. */
export const claudeDriver: Driver<never> = {
  kind: 'a query of the Claude Agent SDK',
  matches: (_value): _value is never => false,
  explainMistake: (value) =>
    isQuery(value)
      ? 'the team is a query that has started. Pass a function that starts it: run((prompt) => query({ prompt, options }), prompt).'
      : undefined,
  describe: (team) => team,
  isCapError: ({ message }) => /^Claude Code returned an error result: Reached maximum number of turns/.test(message),
  load: () => import('./runtime.ts'),
};
