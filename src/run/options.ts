import { types } from 'node:util';
import { CASSETTE, type CassetteOptions } from '../cassette/options.ts';
import type { RealTools } from '../script/stubs.ts';
import type { Script, ToolStub } from '../script/types.ts';
import type { AgentPatterns, Decision } from '../session/options.ts';
import {
  ANYTHING,
  BOOLEAN,
  check,
  checkOptions,
  DOLLARS,
  FUNCTION,
  listOf,
  NON_EMPTY,
  OBJECT,
  oneOf,
  type Rule,
  type Rules,
  rule,
} from '../support/check.ts';
import type { ApprovalRequest } from '../trace/approvals.ts';
import type { Redaction } from '../trace/masking.ts';
import type { Price } from '../trace/types.ts';
import { isObject, isPlainObject } from '../trace/values.ts';
import { EARLIER_RUN } from './conversation.ts';
import type { Run } from './result.ts';

/** `Inputs` has the input of each tool that the team's type shows. */
type ToolStubs<Context, Inputs> = unknown extends Inputs
  ? Readonly<Record<string, ToolStub<Context>>>
  : { readonly [Name in keyof Inputs]?: ToolStub<Context, Inputs[Name]> } & Readonly<Record<string, ToolStub<Context>>>;

/** How `run()` runs a team. */
export interface RunOptions<Context = unknown, Inputs = unknown> {
  /** Replaces every model. Without it, the team's own models run. */
  script?: Script;
  /** With `'http'`, the real provider clients run, and the script answers their requests. Default `'memory'`. */
  transport?: 'memory' | 'http';
  /** Replays the team's model requests from this file, or records them to it. */
  cassette?: string | CassetteOptions;
  /** Replaces the bodies of these tools. Their schemas still validate. */
  tools?: ToolStubs<Context, Inputs>;
  /** Which tools without a stub may really run. A call to any other rejects the run. Default `true`, for all. */
  realTools?: RealTools;
  /** Names the model calls that have no name of their own, such as those of a hand-written loop. */
  agents?: AgentPatterns;
  /** Dollars per million tokens, by model. These win over the list of `@pydantic/genai-prices`. */
  prices?: Readonly<Record<string, Price>>;
  /** The framework's context. The run works on a copy, and returns it as `run.context`. */
  context?: Context;
  /** Default `'generate'`. `'swarm'` is for `@deepagents/agent`. */
  mode?: 'generate' | 'stream' | 'swarm';
  /** Real milliseconds, also under fake timers. Default 300,000. */
  timeout?: number;
  signal?: AbortSignal;
  /** With `false`, a run that failed, timed out or was aborted resolves. Default `true`. */
  throwOnError?: boolean;
  /** Whether a completed run may leave scripted turns unused. Default `'error'`. */
  leftover?: 'error' | 'allow';
  /** Shows the framework's own debug lines. */
  verbose?: boolean;
  /** Continues the conversation of this run, with its history and context. Verdicts cover the new turn only. With `null` as the prompt, resumes an interrupted run. */
  after?: Run<unknown, Context, unknown>;
  /** Answers each request for approval, and lets the run go on. Without it, the run ends as `interrupted`. */
  approve?(call: ApprovalRequest): Decision | Promise<Decision>;
}

export const TIMEOUT: Rule = rule(
  'a number of milliseconds above 0 (Infinity for no limit)',
  (value) => typeof value === 'number' && value > 0,
);

export const SIGNAL = rule(
  'an AbortSignal',
  (value) => isObject(value) && 'aborted' in value && 'addEventListener' in value,
);

const TOOL_NAMES = listOf(
  '',
  rule('', (value) => NON_EMPTY.accepts(value) || types.isRegExp(value)),
);

export const RUN_OPTIONS: Rules = {
  // These three have checks of their own, which can point at the entry.
  script: ANYTHING,
  tools: ANYTHING,
  agents: ANYTHING,
  realTools: rule(
    'true, false or a list of names and RegExps',
    (value) => BOOLEAN.accepts(value) || TOOL_NAMES.accepts(value),
  ),
  prices: OBJECT,
  transport: oneOf('memory', 'http'),
  cassette: CASSETTE,
  context: rule('an object', isObject),
  mode: oneOf('generate', 'stream', 'swarm'),
  timeout: TIMEOUT,
  signal: SIGNAL,
  throwOnError: BOOLEAN,
  leftover: oneOf('error', 'allow'),
  verbose: BOOLEAN,
  after: EARLIER_RUN,
  approve: FUNCTION,
};

export function checkPrices(prices: Readonly<Record<string, Price>>): void {
  for (const [model, price] of Object.entries(prices)) {
    const owner = `prices[${JSON.stringify(model)}]`;
    check(price, rule('{ input, output }, in dollars per million tokens', isPlainObject), owner);
    checkOptions(price, { input: DOLLARS, output: DOLLARS, cached: DOLLARS, cacheWrite: DOLLARS }, owner, 'field');
    for (const key of ['input', 'output'] as const) check(price[key], DOLLARS, `${owner}: \`${key}\``);
  }
}

export const MODEL: Rule = rule(
  "an AI SDK model, such as openai('gpt-5')",
  (value) => typeof value === 'string' || (isObject(value) && 'doGenerate' in value),
);

export function redactionIn({ cassette }: RunOptions): Redaction {
  return (typeof cassette === 'object' && cassette.redact) || [];
}
