import type { SystemResult } from '../../session/reported/assemble.ts';
import { messageFrom } from '../../session/reported/reports.ts';
import { COUNT, check, listOf, NON_EMPTY, rule } from '../../support/check.ts';
import { capture } from '../../trace/capture.ts';
import { asText } from '../../trace/print.ts';
import type { AgentMessage, AgentTrace, Tokens } from '../../trace/types.ts';
import { type Fields, isObject } from '../../trace/values.ts';

const TEXT_KEYS = ['result', 'output', 'response', 'answer', 'content'];
const REPORT_KEYS = ['agents', 'traces', 'messages', 'tokenUsage', 'executionTimeMs'];
const LIST = rule('a list', Array.isArray);
const TRACE = rule('{ agent, action }', (value) => isObject(value) && NON_EMPTY.accepts(value.agent));
const TOKENS = rule('{ prompt, completion, total }', (usage) => {
  if (!isObject(usage) || (usage.total === undefined && !('prompt' in usage && 'completion' in usage))) return false;
  const { prompt = 0, completion = 0, total } = usage;
  return [prompt, completion, total ?? 0].every(COUNT.accepts);
});

export function readResult(response: unknown): SystemResult {
  const empty = { agents: [], traces: [], messages: [] };
  if (typeof response === 'string') return { ...empty, text: response };
  if (!isObject(response) || ![...TEXT_KEYS, ...REPORT_KEYS].some((key) => key in response))
    return { ...empty, output: response };

  const traces = listIn(response, 'traces').map(readTrace);
  const values = TEXT_KEYS.map((key) => response[key]);
  const output = values.find((value) => typeof value !== 'string' && value != null);
  const text = values.find((value) => typeof value === 'string') ?? traces.at(-1)?.output ?? output;
  return {
    text: text === undefined ? undefined : asText(text),
    output,
    agents: listIn(response, 'agents').map((agent, index) => {
      check(agent, NON_EMPTY, `agents[${index}] in the system's result`);
      return agent as string;
    }),
    traces,
    messages: listIn(response, 'messages').flatMap(readMessage),
    tokens: readTokens(response.tokenUsage),
    executionTimeMs: typeof response.executionTimeMs === 'number' ? response.executionTimeMs : undefined,
  };
}

function listIn(response: Fields, key: string): unknown[] {
  const list = response[key] ?? [];
  check(list, LIST, `\`${key}\` in the system's result`);
  return list as unknown[];
}

function readTrace(entry: unknown, index: number): AgentTrace {
  const where = `traces[${index}]`;
  check(entry, TRACE, `${where} in the system's result`);
  const trace = capture(entry) as AgentTrace;
  check(trace.toolsUsed ?? [], listOf('a list of tool names', NON_EMPTY), `${where}.toolsUsed in the system's result`);
  return trace;
}

/** Many systems return their chat history under this key. That is no message between agents. */
function readMessage(entry: unknown, index: number): AgentMessage | [] {
  if (!isObject(entry) || !('from' in entry || 'to' in entry)) return [];
  for (const key of ['from', 'to']) check(entry[key], NON_EMPTY, `messages[${index}].${key} in the system's result`);
  return messageFrom(entry.from as string, entry.to as string, { content: undefined, ...entry });
}

function readTokens(usage: unknown): Tokens | undefined {
  if (usage == null) return undefined;
  check(usage, TOKENS, "`tokenUsage` in the system's result");
  const { prompt = 0, completion = 0, total } = usage as Partial<Tokens>;
  return { prompt, completion, total: total ?? prompt + completion };
}
