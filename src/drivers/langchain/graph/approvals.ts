import { isDeepStrictEqual } from 'node:util';
import { DENIED, isApproved } from '../../../session/approval.ts';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import type { Session } from '../../../session/session.ts';
import { perSession } from '../../../session/session.ts';
import { UsageError } from '../../../support/usage-error.ts';
import { isObject } from '../../../trace/values.ts';
import { OpenCalls } from '../tools/open-calls.ts';
import type { Config, Graph, Interrupt, ToolCall } from '../types.ts';

type InterruptSource = [name: string, by: string, input: unknown];

/** LangGraph knows a `Command` by this name on anything but a plain object. */
class Resume {
  readonly lg_name = 'Command';
  readonly resume: object;

  constructor(resume: object) {
    this.resume = resume;
  }
}

const sourcesIn = perSession('langchain-interrupt-sources', () => new Map<string, InterruptSource>());

/** Notes the tool or node that interrupted. The innermost comes first, as the interrupt makes its way out. */
export function noteInterrupts(
  session: Session,
  interrupts: Interrupt[],
  name: string,
  by: string,
  input: (interrupt: Interrupt) => unknown,
): void {
  const sources = sourcesIn(session);
  for (const interrupt of interrupts)
    if (!sources.has(interrupt.id)) sources.set(interrupt.id, [name, by, input(interrupt)]);
}

/** What the latest `Command` resumed a graph with: one answer, or the answers by the ids of their interrupts. */
export const resumedIn = perSession('langchain-resumed', (): { resume?: unknown } => ({}));

/** Whether the answer to these interrupts was a plain no. */
export function wasRefused(session: Session, interrupts: Interrupt[]): boolean {
  const { resume } = resumedIn(session);
  return interrupts.every(({ id }) => {
    const answer = isObject(resume) && id in resume ? resume[id] : resume;
    return answer === false || (isObject(answer) && answer.approved === false);
  });
}

function pendingCalls(session: Session): CallRecorder[] {
  const openCalls = OpenCalls.allIn(session).flatMap(({ open }) => [...open]);
  return openCalls.map(({ call }) => call).filter(({ span }) => span.status === 'pending');
}

/** Asks the test about each request, and gives the input that resumes the graph. */
export async function resumeInput(
  graph: Graph,
  config: Config,
  interrupts: Interrupt[],
  session: Session,
): Promise<unknown> {
  if (interrupts.length === 0) return pastBreakpoint(graph, config, session);
  const answers: Record<string, unknown> = {};
  for (const { id, value } of interrupts) {
    const source = sourcesIn(session).get(id) ?? ['interrupt', '', value];
    sourcesIn(session).delete(id);
    const decide = async ({ name, args }: ToolCall): Promise<object> => {
      const call = pendingCalls(session).find(({ span }) => span.name === name && isDeepStrictEqual(span.input, args));
      return { type: (await isApproved(session, name, call?.agent ?? source[1], args)) ? 'approve' : 'reject' };
    };
    // The two forms of LangChain's human-in-the-loop middleware. Any other interrupt() gets true or false.
    if (isObject(value) && Array.isArray(value.actionRequests)) {
      const decisions: object[] = [];
      for (const action of value.actionRequests) decisions.push(await decide(action));
      answers[id] = { decisions };
    } else if (isObject(value) && value.type === 'tool_approval') {
      answers[id] = await decide(value as unknown as ToolCall);
    } else {
      answers[id] = await isApproved(session, ...source);
    }
  }
  return new Resume(answers);
}

/** `interruptBefore` stops ahead of a node, which then runs whole or not at all. */
async function pastBreakpoint(graph: Graph, config: Config, session: Session): Promise<null> {
  const [node = ''] = (await graph.getState(config)).next;
  const calls = pendingCalls(session);
  const denied: CallRecorder[] = [];
  for (const call of calls)
    if (!(await isApproved(session, call.span.name, call.agent, call.span.input))) denied.push(call);
  if (calls.length === 0 ? await isApproved(session, node, node, undefined) : denied.length === 0) return null;
  if (calls.length === 0)
    throw new UsageError(
      `The graph stopped at a breakpoint before ${node}, which \`approve\` cannot deny. Leave \`approve\` out to end the run there.`,
    );
  if (denied.length < calls.length) {
    throw new UsageError(
      `The graph stopped at a breakpoint before ${node}, where \`approve\` can deny only all of that node's tool calls.`,
    );
  }
  const messages = denied.map(({ id, span }) => ({
    role: 'tool',
    tool_call_id: id,
    name: span.name,
    content: DENIED,
    status: 'error',
  }));
  for (const openCalls of OpenCalls.allIn(session)) openCalls.settle(messages);
  await graph.updateState(config, { messages }, node);
  return null;
}
