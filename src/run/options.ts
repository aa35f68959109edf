import { CASSETTE, type CassetteOptions } from '../cassette/options.ts';
import type { Script, ToolStub } from '../script/types.ts';
import { ANYTHING, BOOLEAN, check, FUNCTION, oneOf, type Rule, type Rules, rule, STRING } from '../support/check.ts';
import type { Prompt } from '../trace/types.ts';
import { isObject } from '../trace/values.ts';
import type { ToolCall } from '../trace/views.ts';
import { EARLIER_RUN } from './conversation.ts';
import type { Run } from './result.ts';

/** How `run()` runs a team. */
export interface RunOptions<Context = unknown> {
  /** Replaces every model. Without it, the team's own models run. */
  script?: Script;
  /** With `'http'`, the real provider clients run, and the script answers their requests. Default `'memory'`. */
  transport?: 'memory' | 'http';
  /** Replays the team's model requests from this file, or records them to it. */
  cassette?: string | CassetteOptions;
  /** Replaces the bodies of these tools. Their schemas still validate, and other tools really run. */
  tools?: Readonly<Record<string, ToolStub<Context>>>;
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
  /** Continues the conversation of this run, with its history and context. Verdicts cover the new turn only. */
  after?: Run<unknown, Context>;
  /** Answers each request for approval, and lets the run go on. Without it, the run ends as `interrupted`. */
  approve?(call: ToolCall): boolean | Promise<boolean>;
}

export const TIMEOUT: Rule = rule(
  'a number of milliseconds above 0 (Infinity for no limit)',
  (value) => typeof value === 'number' && value > 0,
);

export const SIGNAL = rule(
  'an AbortSignal',
  (value) => isObject(value) && 'aborted' in value && 'addEventListener' in value,
);

export const RUN_OPTIONS: Rules = {
  // These two have checks of their own, which can point at the entry.
  script: ANYTHING,
  tools: ANYTHING,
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

const PROMPT = rule(
  'a string or a list of at least one { role, content }',
  (value) => typeof value === 'string' || (Array.isArray(value) && value.length > 0),
);
const MESSAGE = rule('{ role, content }', isObject);
const ROLE = oneOf('system', 'user', 'assistant', 'tool', 'function');

export function checkPrompt(prompt: unknown, owner: string): asserts prompt is Prompt {
  check(prompt, PROMPT, `${owner}: the prompt`);
  if (!Array.isArray(prompt)) return;
  for (const [index, message] of prompt.entries()) {
    check(message, MESSAGE, `${owner}: prompt[${index}]`);
    check(message.role, ROLE, `${owner}: prompt[${index}].role`);
    check(message.content, STRING, `${owner}: prompt[${index}].content`);
  }
}
