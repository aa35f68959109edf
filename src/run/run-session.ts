import type { CassetteSession } from '../cassette/cassette-session.ts';
import { cassetteOptions } from '../cassette/options.ts';
import type { Driver, Outcome, Runtime } from '../drivers/kit/driver.ts';
import { isConversation, type RunInput, textMessages } from '../drivers/kit/prompt.ts';
import { traceRawRequest } from '../drivers/kit/raw-requests.ts';
import { handleRawRequests } from '../http/caller.ts';
import { guardChildren, watchChildren } from '../http/children.ts';
import { guardEscapes } from '../http/escape-guard.ts';
import { interceptFetch } from '../http/intercept-fetch.ts';
import { supplyPlaceholderKeys } from '../http/placeholder-keys.ts';
import { checkStubbedCalls, noteLangChain } from '../http/stub-guard.ts';
import { ScriptPlayer } from '../script/player.ts';
import { checkAgentPatterns } from '../session/agent-names.ts';
import type { SessionOptions } from '../session/options.ts';
import { runInScope, scopes } from '../session/scope.ts';
import { Session } from '../session/session.ts';
import { UsageError } from '../support/usage-error.ts';
import { capture } from '../trace/capture.ts';
import { REPLAYED_MASK } from '../trace/gap-causes.ts';
import { asText } from '../trace/print.ts';
import type { Trace } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';
import { type Collect, collector } from './collector.ts';
import { continuing, conversationOf, keepConversation } from './conversation.ts';
import { attachmentsOf } from './input.ts';
import { rejectionFor, scriptMistake } from './mistakes.ts';
import { checkPrices, type RunOptions, redactionIn } from './options.ts';
import { FinishedRun, type Run } from './result.ts';
import { RunError, runErrorMessage } from './run-error.ts';
import { isCapError, loadRuntimes, prepare, runtimeOf } from './runtimes.ts';
import { driverFor, wrappingHint } from './team.ts';
import { trialContexts } from './trial-context.ts';

/** What the adapter, a conversation or a search adds to a run. With `replies`, checking the script is the caller's job. */
export interface Extras extends Pick<SessionOptions, 'name' | 'onText' | 'systemInput' | 'replies' | 'earlierTurn'> {
  /** The caller decides what the reporters get. */
  isUnreported?: boolean;
  /** An earlier run whose secrets the cassette must mask too. */
  secretsFrom?: Run;
  onStart?(session: Session): void;
  finalText?(text: string, response: unknown): string | Promise<string>;
}

export interface RunOutcome {
  run: Run;
  trace: Trace;
  /** What the team itself returned. */
  response: unknown;
}

export async function loadRuntime(driver: Driver): Promise<Runtime<unknown, RunInput>> {
  return runtimeOf(driver, await loadRuntimes());
}

/** Sets up a run's session, runs the team in it, and builds the result. `collect` takes the trace for the reporters. */
export async function runSession(
  team: unknown,
  prompt: RunInput,
  given: RunOptions,
  extras: Extras,
  collect: Collect | undefined,
): Promise<RunOutcome> {
  const trialContext = trialContexts.getStore();
  const driver = driverFor(team, 'run()');
  const runtimes = await loadRuntimes();
  checkAbilities(driver.kind, runtimeOf(driver, runtimes), prompt, given);
  const attachments = Array.isArray(prompt) ? await attachmentsOf(prompt) : [];
  checkNesting(given);
  if (given.agents !== undefined) checkAgentPatterns(given.agents);
  if (given.prices) checkPrices(given.prices);
  const options = continuing(given, driver.kind, prompt === null);
  const earlier = options.after && conversationOf(options.after);
  const turn = earlier ? earlier.turn + 1 : 0;
  noteLangChain();
  // Loading a framework is no part of the team's time.
  const start = await prepare(driver, team, runtimes);
  if (options.transport && !options.script)
    throw new UsageError('`transport` says how a script answers, and this run has no `script`.');
  const cassette =
    options.cassette === undefined ? undefined : await openCassette(options.cassette, options, extras, turn);
  interceptFetch();
  guardEscapes();
  guardChildren();
  if (options.script || cassette) supplyPlaceholderKeys();
  const script =
    options.script === undefined || extras.replies
      ? undefined
      : new ScriptPlayer(options.script, () => session.recorder.agentNames());
  const internals = {
    replies: extras.replies ?? script,
    earlierStubs: prompt === null ? earlier?.stubs : undefined,
    replayer: cassette,
    history: earlier?.history,
    interrupts: options.after?.interrupts,
    isCapError,
  };
  const session: Session = new Session({ ...options, ...extras, ...internals });
  handleRawRequests(session, traceRawRequest);
  watchChildren(session);
  extras.onStart?.(session);
  const annotate = (trace: Trace): void => {
    if (prompt !== null)
      trace.prompt =
        typeof prompt === 'string'
          ? prompt
          : isConversation(prompt)
            ? textMessages(prompt)
            : asText(capture(prompt.state));
    if (options.prices) trace.prices = capture(options.prices) as Trace['prices'];
    if (attachments.length > 0) trace.attachments = attachments;
    if (cassette?.hasReplayedMask) trace.gaps.push(REPLAYED_MASK);
    cassette?.findSecrets(trace, session.context);
  };
  const onEnd = trialContext?.isJudge
    ? undefined
    : collector.watch?.({ team, session, redact: redactionIn(options), annotate });
  let outcome: Outcome | undefined;
  const { trace, misuse, output, error } = await runInScope(session, async () => {
    outcome = await start(prompt, session);
    const text = extras.finalText ? await extras.finalText(outcome.text, outcome.response) : outcome.text;
    return { status: outcome.status ?? 'completed', text, output: outcome.output };
  });

  annotate(trace);
  if (trialContext) trialContext.lastTrace = trace;
  onEnd?.(trace);
  collect?.(trace, redactionIn(options), session.context);
  const run = new FinishedRun(trace, { ...session.results, output, error, context: withoutFrameworkKeys(session) });
  keepConversation(run, {
    kind: driver.kind,
    history: outcome?.history,
    turn,
    stubs: trace.status === 'interrupted' ? session.stubs : undefined,
  });
  const mistake = misuse ?? findMistake(session, script, options, trace);
  const failure = options.throwOnError === false && !mistake ? 'expected' : 'unexpected';
  if (cassette) await cassette.close(trace, mistake || trace.error ? failure : 'none');
  if (mistake)
    throw Object.defineProperty(rejectionFor(mistake, mistake === misuse, trace, options), 'run', { value: run });
  if (trace.error && options.throwOnError !== false) {
    throw new RunError(
      runErrorMessage(trace, error, session, [...(cassette?.hint ?? []), ...wrappingHint(team, trace)]),
      { run, cause: error },
    );
  }
  return { run, trace, response: outcome?.response };
}

/** The checks that need the whole run: only then is every agent and tool known. */
function findMistake(
  session: Session,
  script: ScriptPlayer | undefined,
  options: RunOptions,
  trace: Trace,
): UsageError | undefined {
  const { stubs, recorder } = session;
  try {
    if (options.tools) {
      const tools = recorder.toolNames();
      stubs.checkSpelling(tools, () => tools);
      if (trace.status === 'completed') checkStubbedCalls(session);
    }
    return script && scriptMistake(script, options, trace);
  } catch (error) {
    return error as UsageError;
  }
}

function checkAbilities(
  kind: string,
  { canSwarm, canApprove, hasState }: Runtime,
  prompt: RunInput,
  { mode, approve }: RunOptions,
): void {
  if (prompt && !isConversation(prompt) && !hasState)
    throw new UsageError(`Only a graph starts from \`{ state }\`. Give ${kind} a prompt.`);
  if (mode === 'swarm' && !canSwarm) {
    throw new UsageError("`mode: 'swarm'` needs an @deepagents/agent agent as the team. Use 'generate' or 'stream'.");
  }
  if (approve && !canApprove) {
    throw new UsageError(
      `\`approve\` cannot resume ${kind}, which must answer its agents' requests itself. Pass the agent or graph as the team.`,
    );
  }
}

let loading: Promise<{ CassetteSession: typeof CassetteSession }> | undefined;

async function openCassette(
  given: NonNullable<RunOptions['cassette']>,
  options: RunOptions,
  { secretsFrom }: Extras,
  turn: number,
): Promise<CassetteSession> {
  if (options.script) throw new UsageError('`script` and `cassette` would both answer for the models. Keep one.');
  const checked = cassetteOptions(given);
  // Only a run with a cassette pays for loading zod.
  loading ??= import('../cassette/cassette-session.ts');
  const { CassetteSession } = await loading;
  const { trial, part } = trialContexts.getStore() ?? {};
  return new CassetteSession(checked, { trial, part, turn }, secretsFrom ?? options.after);
}

/** An inner run has a scope of its own, so the outer one would neither see nor script its agents. */
function checkNesting({ script, cassette }: RunOptions): void {
  const outer = scopes.getStore()?.session;
  if (!outer || outer.hasEnded || script || cassette) return;
  outer.refuse(
    'The team started another run() or adapter, whose agents this run could neither trace nor script. Call those agents directly.',
  );
}

function withoutFrameworkKeys({ context, frameworkKeys }: Session): object {
  if (isPlainObject(context)) for (const key of frameworkKeys) delete context[key];
  return context;
}
