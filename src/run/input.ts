import type { Conversation, RunInput } from '../drivers/kit/prompt.ts';
import { check, OBJECT, oneOf, rule } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { isObject, isPlainObject } from '../trace/values.ts';

const isTextOrList = (value: unknown): boolean =>
  typeof value === 'string' || (Array.isArray(value) && value.length > 0);
const PROMPT = rule('a string or a list of at least one { role, content }', isTextOrList);
const MESSAGE = rule('{ role, content }', isObject);
const CONTENT = rule('a string or a list of parts', isTextOrList);
const ROLE = oneOf('system', 'user', 'assistant', 'tool', 'function');

export function checkPrompt(prompt: unknown, owner: string): asserts prompt is Conversation {
  check(prompt, PROMPT, `${owner}: the prompt`);
  if (!Array.isArray(prompt)) return;
  for (const [index, message] of prompt.entries()) {
    check(message, MESSAGE, `${owner}: prompt[${index}]`);
    check(message.role, ROLE, `${owner}: prompt[${index}].role`);
    check(message.content, CONTENT, `${owner}: prompt[${index}].content`);
  }
}

/** Checks `run()`'s second argument: a prompt, `{ state }` or `null`. */
export function checkInput(input: unknown, options: unknown): asserts input is RunInput {
  if (isObject(options) && 'state' in options)
    throw new UsageError(
      'run(): `state` is no option. It takes the place of the prompt: run(graph, { state }, options).',
    );
  if (input === null && isObject(options) && options.after) return;
  if (!isPlainObject(input) || !('state' in input)) return checkPrompt(input, 'run()');
  check(input.state, OBJECT, 'run(): `state`');
  const [other] = Object.keys(input).filter((key) => key !== 'state');
  if (other)
    throw new UsageError(
      `run(): \`${other}\` cannot stand beside \`state\`. Options come third: run(graph, { state }, options).`,
    );
}
