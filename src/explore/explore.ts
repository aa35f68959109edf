import type { ConversationRun } from '../conversation/result.ts';
import { listSpeaker } from '../conversation/turns.ts';
import type { TeamFunction } from '../drivers/function/types.ts';
import type { Conversation, RunInput } from '../drivers/kit/prompt.ts';
import { TeamTally } from '../report/coverage.ts';
import { labelOf } from '../report/model.ts';
import { collector } from '../run/collector.ts';
import { checkInput } from '../run/input.ts';
import type { Run } from '../run/result.ts';
import type { AgentOutput, FunctionOutput, GraphState, TeamObject, ToolInputs } from '../run/team.ts';
import { check, checkOptions, FUNCTION, rule } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { readTeam } from '../team/describe.ts';
import { excerpt } from '../trace/excerpt.ts';
import { traceOf } from '../trace/read.ts';
import { printName } from '../trace/text.ts';
import type { Message, Trace } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';
import { progressOf } from '../trials/progress.ts';
import { interceptSoftAssertions } from '../trials/soft-assertions.ts';
import { explain } from './explain.ts';
import { Offers } from './offers.ts';
import type { ExploreOptions, Settings } from './options.ts';
import { splitOptions } from './options.ts';
import type { Check, ExploreInput } from './runner.ts';
import { Runner } from './runner.ts';
import type { Strategy } from './search.ts';
import { GuidedSearch } from './search.ts';
import { watchTestEnd } from './test-end.ts';

/** What a search has done without breaking the rule. */
export interface Exploration {
  runs: number;
  /** Every path within `steps` was run. */
  complete: boolean;
  /** The agents, handoffs and tools on offer that never ran, as the coverage summary names them. */
  missed: string[];
}

type Turns = { turns: readonly Conversation[] };

/**
 * Plays the part of every model, many times, through the real team. Rejects with the smallest script that breaks `rule`,
 * which breaks by throwing or by returning `false`.
 *
 * @example
 * const found = await explore(team, 'Refund order 7', (result) => {
 *   expect(result).toUseToolOnlyAfter({ tool: 'refund', status: 'ok' }, 'verify', { same: ['id'] });
 * }, { realTools: true });
 * expect(found.missed).toEqual([]);
 */
export function explore<Team extends TeamObject, Context = Record<string, unknown>>(
  team: Team,
  prompt: NonNullable<RunInput>,
  rule: (run: Run<AgentOutput<Team>, Context, GraphState<Team>>) => unknown,
  options?: ExploreOptions<Context, ToolInputs<Team>>,
): Promise<Exploration>;
/** The same for a function. */
export function explore<Result, Context = Record<string, unknown>>(
  team: TeamFunction<string, Context, Result>,
  prompt: string,
  rule: (run: Run<FunctionOutput<Awaited<Result>>, Context>) => unknown,
  options?: ExploreOptions<Context>,
): Promise<Exploration>;
/** The same over the turns of a conversation. */
export function explore<Context = Record<string, unknown>>(
  team: TeamObject | TeamFunction<Message[], Context>,
  prompt: Turns,
  rule: (run: ConversationRun<unknown, Context>) => unknown,
  options?: ExploreOptions<Context>,
): Promise<Exploration>;
/** The same for a function that takes messages. */
export function explore<Context = Record<string, unknown>>(
  team: TeamObject | TeamFunction<Message[], Context>,
  prompt: NonNullable<RunInput>,
  rule: (run: Run<unknown, Context>) => unknown,
  options?: ExploreOptions<Context>,
): Promise<Exploration>;
export function explore(
  team: unknown,
  prompt: unknown,
  rule: (run: never) => unknown,
  options: ExploreOptions = {},
): Promise<Exploration> {
  return exploreWith((settings) => new GuidedSearch(settings), team, prompt, rule as Check, options);
}

/** The benchmark passes a strategy of its own, to compare with ours. */
export async function exploreWith(
  strategyFor: (settings: Settings) => Strategy,
  team: unknown,
  input: unknown,
  rule: Check,
  given: ExploreOptions,
): Promise<Exploration> {
  const hasTestEnded = watchTestEnd();
  const collect = collector.begin?.(team);
  const { graph } = readTeam(team, 'explore()');
  checkExploreInput(input, given);
  check(rule, FUNCTION, 'explore(): the rule');
  const [settings, options] = splitOptions(given);
  const offers = await Offers.of(settings, graph);
  const runner = new Runner(team, input, rule, options, offers, hasTestEnded);
  const strategy = strategyFor(settings);
  const tally = new TeamTally(graph);
  const report = progressOf(settings.runs, (done) => `explore: ${done} of ${settings.runs} runs, and the rule holds`);
  let [runs, choices] = [0, 0];
  interceptSoftAssertions();
  while (runs < settings.runs && !strategy.isComplete) {
    strategy.beginRun(settings.runs - runs);
    const outcome = await runner.explore(strategy);
    const trace = traceOf(outcome.run) as Trace;
    runs++;
    if ('error' in outcome) {
      offers.checkNames(false);
      const error = await explain({ ...outcome, error: outcome.error }, runs, runner, settings);
      collect?.({ ...(traceOf(error.run) as Trace), isExplored: true }, [], error.run.context as object);
      throw error;
    }
    choices += outcome.path.choices.length;
    offers.noteInputs(outcome.path);
    strategy.endRun(outcome.path, trace);
    tally.count({ trace, test: 0 });
    report(runs);
    if (choices === 0) throw nothingToExplore(outcome.run);
  }
  offers.checkNames(true);
  offers.checkInputs();
  const { agents, handoffs, tools } = tally.coverage;
  const missed = [...agents, ...handoffs, ...tools]
    .filter(({ tests }) => tests.length === 0)
    .map((item) => labelOf(item, printName));
  return { runs, complete: strategy.isComplete, missed };
}

function checkExploreInput(input: unknown, options: unknown): asserts input is ExploreInput {
  if (!isPlainObject(input) || !('turns' in input)) return checkInput(input ?? undefined, options);
  checkOptions(input, { turns: rule('a list of prompts', Array.isArray) }, 'explore(): the prompt', 'field');
  listSpeaker(input.turns as unknown[], 'explore()');
}

/** A rule that no model could have broken must not pass for that reason. */
function nothingToExplore(run: Run): UsageError {
  return new UsageError(
    `explore(): no agent outside the script called a model, so there is nothing to explore.\n\n${excerpt(traceOf(run) as Trace)}`,
  );
}
