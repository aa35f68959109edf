import { assemble, reportedTools, type SystemResult } from '../../session/reported/assemble.ts';
import { Reports } from '../../session/reported/reports.ts';
import type { Session } from '../../session/session.ts';
import { check, rule } from '../../support/check.ts';
import { UsageError } from '../../support/usage-error.ts';
import { asText, printName } from '../../trace/print.ts';
import { lastUserText } from '../../trace/prompts.ts';
import type { Message } from '../../trace/types.ts';
import { isAsyncIterable } from '../../trace/values.ts';
import type { Runtime } from '../kit/driver.ts';
import { type Conversation, textMessages } from '../kit/prompt.ts';
import { withTextHistory } from '../kit/text-history.ts';
import { channelsFor, checkReportedTool } from './callbacks.ts';
import { traceRequests } from './requests.ts';
import { readResult } from './result.ts';
import { drainEvents } from './stream.ts';
import { PLAIN_METHODS, type PlainSystem, type SystemInput } from './types.ts';

const start: Runtime<PlainSystem>['start'] = async (system, prompt, session, readFrameworkResult) => {
  const reports = new Reports(session);
  const channel = channelsFor(reports, session);
  session.reportedSoFar = reports.activations;
  const leaveOutUnnamedRequests = traceRequests(session, reports);
  let result: SystemResult | undefined;
  session.onSeal('arrange', () => {
    leaveOutUnnamedRequests(result);
    assemble(session, reports, result);
  });

  const available = PLAIN_METHODS.filter((name) => typeof system[name] === 'function');
  const method =
    session.options.mode === 'stream' && available.includes('stream') ? 'stream' : (available[0] as keyof PlainSystem);
  const config = { timeout: session.timeoutMs, signal: session.signal, callbacks: channel() };
  const returned = await system[method]?.(session.options.systemInput ?? inputFor(prompt, session), config);

  const isEvents = method === 'stream' && isAsyncIterable(returned);
  const outcome = isEvents ? undefined : await readFrameworkResult(returned);
  if (method === 'stream' && !outcome)
    check(returned, rule('an async iterable of events', isAsyncIterable), 'What stream() returns');
  const streamed = isEvents ? await drainEvents(returned, channel(), session) : undefined;
  const response = streamed ? streamed.response : returned;
  if (!outcome) result = readResult(response);
  checkStubs(session, reports, result);

  const lastAnswer = reports.activations
    .toSorted((a, b) => a.end - b.end)
    .findLast((activation) => 'answer' in activation)?.answer;
  return outcome ?? { text: result?.text ?? streamed?.text ?? asText(lastAnswer), output: result?.output, response };
};

export const runtime: Runtime<PlainSystem> = {
  takesAnyInput: true,
  canStream: (system) => typeof system.stream === 'function',
  start: withTextHistory(start),
};

function inputFor(prompt: Conversation, { context, options }: Session): SystemInput {
  const messages = textMessages(prompt);
  const text = lastUserText(messages);
  const input: SystemInput = { task: text, query: text, input: text };
  if (options.context !== undefined) input.context = context as SystemInput['context'];
  if (typeof prompt === 'string') return input;

  // A message with parts goes as it is, though the type that plain systems are written against has only text.
  input.messages = prompt.map(({ role, content }) => ({ role, content }) as Message);
  const instructions = messages.filter(({ role }) => role === 'system').map(({ content }) => content);
  if (instructions.length === 0) return input;
  input.context = { ...context, systemPrompt: instructions.join('\n\n') };
  return input;
}

/** A framework's agents inside the system do get their stubs. The system's own tools cannot. */
function checkStubs(session: Session, reports: Reports, result: SystemResult | undefined): void {
  for (const tool of reportedTools(reports, result)) {
    checkReportedTool(session, tool);
    if (!session.stubs.isUnused(tool)) continue;
    throw new UsageError(
      `The stub tools.${printName(tool)} replaced nothing: a plain system runs its own tools, and only reports them. ` +
        'Replace the tool where the system is built.',
    );
  }
}
