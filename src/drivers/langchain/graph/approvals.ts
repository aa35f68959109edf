import { DENIED, decide } from '../../../session/approval.ts';
import type { Session } from '../../../session/session.ts';
import { UsageError } from '../../../support/usage-error.ts';
import { printName } from '../../../trace/print.ts';
import { type Fields, isObject } from '../../../trace/values.ts';
import { LANGGRAPH } from '../private-api.ts';
import type { Config, Graph, Interrupt } from '../types.ts';
import { graphRunsIn } from './hooks.ts';
import { type Question, reviewsIn } from './reviews.ts';

/** LangGraph knows a `Command` by this name on anything but a plain object. */
export class Resume {
  readonly lg_name = 'Command';
  readonly resume: object;

  constructor(answers: [interruptId: string, answer: unknown][]) {
    this.resume = Object.fromEntries(answers);
  }
}

/** Asks the test about an interrupt, and gives its id with the answer that resumes it. */
export async function answerTo({ id, ns, value: payload }: Interrupt, session: Session): Promise<[string, unknown]> {
  if ((id === undefined || ns) && !reviewsIn(session).takesAnswers)
    throw new UsageError(LANGGRAPH.tooOld('cannot give an interrupt the answer of `approve`', '0.2.30'));
  if (id === undefined)
    throw new UsageError(
      'A node threw NodeInterrupt, which takes no answer. Leave `approve` out, or call interrupt() in that node.',
    );
  const { form = 'node', questions = [] } = reviewsIn(session).open.get(id) ?? {};
  if (form === 'tool' || form === 'node') {
    const [question = { name: 'interrupt', by: '', input: payload }] = questions;
    const receiver = { name: "the app's own interrupt()", takes: ['resume' as const] };
    const decision = await decide(session, { ...question, payload }, receiver);
    return [id, typeof decision === 'object' ? decision.resume : decision];
  }
  const decisions: unknown[] = [];
  for (const question of questions) decisions.push(await middlewareDecision(question, payload as Fields, session));
  // A test may give the whole answer that the middleware takes.
  const whole = decisions.find((decision) => isObject(decision) && 'decisions' in decision);
  return [id, form === 'batched' ? (whole ?? { decisions }) : decisions[0]];
}

async function middlewareDecision(question: Question, { reviewConfigs }: Fields, session: Session): Promise<unknown> {
  const { name } = question;
  const decision = await decide(session, question, { name: 'LangChain', takes: ['input', 'deny', 'resume'] });
  if (isObject(decision) && 'resume' in decision) return decision.resume;
  const action = isObject(decision) && 'input' in decision ? { name, args: decision.input } : undefined;
  const type = action ? 'edit' : decision === true ? 'approve' : 'reject';
  const configs = (reviewConfigs ?? []) as { actionName: string; allowedDecisions: string[] }[];
  const allowed = configs.find(({ actionName }) => actionName === name)?.allowedDecisions;
  if (allowed && !allowed.includes(type))
    throw new UsageError(
      `\`approve\` answered "${type}" for ${printName(name)}, whose \`allowedDecisions\` are only: ${allowed.join(', ')}.`,
    );
  if (action) return reviewConfigs ? { type, editedAction: action } : { type, edited_action: action };
  return isObject(decision) && 'deny' in decision ? { type, message: decision.deny } : { type };
}

/**
 * Asks the test about a breakpoint, which stops ahead of a node that then runs whole or not at all. The results of the
 * calls that the test denies are written to the graph's state in that node's place.
 */
export async function answerBreakpoint(graph: Graph, config: Config, session: Session): Promise<void> {
  const runs = graphRunsIn(session);
  const paused = [...runs.earlier.values(), ...runs.suspended.values()].flat();
  const calls = paused.flatMap(({ openCalls }) => openCalls.pending);
  const [node = ''] = (await graph.getState(config)).next;
  const refusal = (why: string): UsageError =>
    new UsageError(`The graph stopped at a breakpoint before ${node}, ${why}`);
  const receiver = { name: 'a breakpoint', takes: ['deny' as const] };
  if (calls.length === 0 && (await decide(session, { name: node, by: node, input: undefined }, receiver)) !== true)
    throw refusal('which `approve` cannot deny. Leave `approve` out to end the run there.');
  runs.denials = [];
  for (const call of calls) {
    const { name, input } = call.span;
    const decision = await decide(session, { name, by: call.agent, input }, receiver);
    reviewsIn(session).note(call, decision === true ? 'granted' : 'denied');
    if (decision === true) continue;
    const content = decision ? decision.deny : DENIED;
    runs.denials.push({ role: 'tool', tool_call_id: call.id, name, content, status: 'error' });
  }
  const messages = runs.denials;
  if (messages.length > 0 && messages.length < calls.length)
    throw refusal("where `approve` can deny only all of that node's tool calls.");
  if (messages.length > 0) await graph.updateState(config, { messages }, node);
  for (const run of paused) if (run.session === session) run.openCalls.settle(messages);
}
