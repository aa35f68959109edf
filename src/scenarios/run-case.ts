import { toPassAtRate } from '../../matchers/index.ts';
import type { CassetteOptions } from '../cassette/options.ts';
import { converse } from '../conversation/converse.ts';
import type { ConversationRun } from '../conversation/result.ts';
import type { RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import { run } from '../run/run.ts';
import { trialContexts } from '../run/trial-context.ts';
import { isUsageError, UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { excerpt } from '../trace/excerpt.ts';
import { ENDINGS } from '../trace/outline.ts';
import { plural } from '../trace/print.ts';
import { traceOf } from '../trace/read.ts';
import { reportedSecretsOf } from '../trace/secrets.ts';
import { isObject } from '../trace/values.ts';
import { trials } from '../trials/trials.ts';
import type { CaseResult, Check, CheckOptions, LoadedCase, LoadedScenario, ScenarioOptions } from './types.ts';

const pathOf = (cassette: string | CassetteOptions | undefined): string | undefined =>
  typeof cassette === 'object' ? cassette.path : cassette;

/** Runs a case, with its trials and retries. A mistake in the case fails it at once. */
export async function runCase(scenario: LoadedScenario, test: LoadedCase, given: ScenarioOptions): Promise<CaseResult> {
  const { judge, evaluators, team: _team, user: _user, tags: _tags, ...shared } = given;
  const hasOwnReplies = test.options.script || test.options.cassette;
  const options: RunOptions = {
    ...shared,
    ...(hasOwnReplies && { script: undefined, cassette: undefined }),
    ...test.options,
    ...(shared.prices && { prices: { ...shared.prices, ...test.options.prices } }),
  };
  if (!options.script) options.transport = undefined;
  const checkOptions = { evaluators, judge: judge && { ...judge, cassette: judge.cassette ?? options.cassette } };
  const sharingCassette = scenario.cases.filter((other) => pathOf(other.options.cassette) === pathOf(options.cassette));
  const sameNameIndex = scenario.cases.filter(({ name }) => name === test.name).indexOf(test);
  const part = `${scenario.name}: ${test.name}${sameNameIndex > 0 ? ` (${sameNameIndex + 1})` : ''}`;
  const isShared = !test.options.cassette || sharingCassette.length > 1;

  let last: Run | undefined;
  const once = async (): Promise<string[]> => {
    const attempt = trialContexts.getStore() ?? { trial: 0 };
    attempt.part = isShared ? part : undefined;
    try {
      last = await start(test, options, given);
    } catch (error) {
      last = isObject(error) ? (error.run as Run | undefined) : undefined;
      if (isUsageError(error)) throw located(test.place, error);
      return [`${test.place}: ${messageOf(error)}`];
    }
    attempt.part = part;
    return failuresOf(last, test.checks, checkOptions);
  };

  let failures: string[] = [];
  try {
    for (const check of test.checks) await at(check.place, () => check.assertCanRun?.(checkOptions));
    for (let trial = 0; trial <= test.retries; trial++) {
      failures = await trialContexts.run({ trial }, () => inTrials(once, test));
      if (failures.length === 0) break;
    }
  } catch (error) {
    failures = [messageOf(error)];
  }
  const trace = traceOf(last);
  if (trace) failures = failures.map((failure) => reportedSecretsOf(trace).maskMessage(failure));
  return { name: test.name, passed: failures.length === 0, failures, run: last };
}

function start(test: LoadedCase, options: RunOptions, { team, user }: ScenarioOptions): Promise<Run> {
  const { prompt, conversation } = test;
  type Start = (team: unknown, input: unknown, options: object) => Promise<Run>;
  if (!conversation) return (run as Start)(team, prompt, options);
  if (conversation.user && !user && !options.script)
    throw new UsageError('A simulated user needs a model to play it. Pass the option `user: { model }`.');
  const input = conversation.prompts ?? { ...user, ...conversation.user };
  return (converse as Start)(team, input, { ...options, maxTurns: conversation.maxTurns });
}

async function failuresOf(result: Run, checks: Check[], checkOptions: CheckOptions): Promise<string[]> {
  const failures: string[] = [];
  for (const check of checks) {
    const failure = await at(check.place, () => failureOf(check, result, checkOptions));
    if (failure) failures.push(`${check.place}: ${failure}`);
  }
  const trace = traceOf(result);
  // A matcher's message ends in the run already.
  if (trace && failures.length > 0 && !failures.some((failure) => /^ *Run \w+/m.test(failure)))
    failures.push(`${failures.pop()}\n\n${excerpt(trace)}`);
  return failures;
}

function failureOf(check: Check, fullRun: Run, checkOptions: CheckOptions): ReturnType<Check['failure']> {
  const { turns, endedBy } = fullRun as ConversationRun;
  const result = check.turn === undefined ? fullRun : turns[check.turn];
  if (!result)
    return `There is no such turn to check: the conversation ended after ${plural(turns.length, 'turn')} (${endedBy}).`;
  if (check.needsAnswer && result.status !== 'completed')
    return `There is no answer to check: the run ${ENDINGS[result.status]}.`;
  return check.failure(result, checkOptions);
}

async function inTrials(once: () => Promise<string[]>, test: LoadedCase): Promise<string[]> {
  if (!test.trials) return once();
  const { rate, confidence, ...batch } = test.trials;
  const result = await trials(async () => {
    const failures = await once();
    if (failures.length > 0) throw new Error(failures.join('\n\n'));
  }, batch);
  const { pass, message } = toPassAtRate(result, rate, ...(confidence === undefined ? [] : [{ confidence }]));
  return pass ? [] : [`${test.place}: ${message()}`];
}

async function at<Result>(place: string, action: () => Result): Promise<Awaited<Result>> {
  try {
    return await action();
  } catch (error) {
    throw located(place, error);
  }
}

function located(place: string, cause: unknown): UsageError {
  return new UsageError(`${place}: ${messageOf(cause)}`, { cause });
}
