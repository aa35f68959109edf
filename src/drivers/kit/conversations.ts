import type { ParsedRequest } from '../../http/caller.ts';
import type { HistoryEntry, ReadReply, ToolResult, WireCall } from '../../http/formats/format.ts';
import { textAt } from '../../http/formats/format.ts';
import { conversationOf } from '../../http/formats/responses.ts';
import { previousIdOf } from '../../http/sent.ts';
import { agentCallOf, nameFor } from '../../session/agent-names.ts';
import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { OPEN } from '../../session/clock.ts';
import type { Parent } from '../../session/parent.ts';
import { branchFor } from '../../session/parent.ts';
import type { Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { promptText } from '../../trace/message-text.ts';
import { UNNAMED } from '../../trace/names.ts';
import type { Activation } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';
import type { KnownReply, Link } from './reply-index.ts';
import { ReplyIndex, summaryOf } from './reply-index.ts';

/** A call whose result has not been seen. A forced one is recorded only if a result shows that it was a real call. */
export interface AwaitedCall extends WireCall {
  record(): CallRecorder;
}

/** The requests of one hand-written loop. Each carries the reply to the one before it. */
interface Conversation {
  branch: BranchRecorder;
  parent: Parent | undefined;
  /** The branch is that of the graph's node in which the loop runs. */
  isNodes: boolean;
  awaited: AwaitedCall[];
  /** Its latest step, and its latest reply. */
  step?: StepRecorder;
  reply?: KnownReply<Conversation>;
}

type Request = Omit<KnownReply<Conversation>, 'text' | 'calls'>;

/** Links the requests of code without a driver into conversations, for a run with the `agents` option. */
export class Conversations {
  readonly #session: Session;
  readonly #index = new ReplyIndex<Conversation>(isLatest);
  readonly #requests = new Map<StepRecorder, Request>();
  readonly #activations = new Map<KnownReply<Conversation>, Activation>();

  constructor(session: Session) {
    this.#session = session;
    session.onSeal('arrange', () => {
      for (const { conversation } of this.#requests.values())
        if (conversation.branch.activation?.status === 'interrupted' && !conversation.isNodes)
          conversation.branch.giveUpWaiting();
    });
  }

  static in(session: Session): Conversations {
    return session.slot('raw-conversations', () => new Conversations(session));
  }

  /** Records the results that a request carries, and starts its step. `onStart` gets the activation of a new conversation. */
  step(
    scope: Scope,
    { format, body, content, model }: ParsedRequest,
    onStart: (activation: Activation) => void,
  ): StepRecorder {
    const session = this.#session;
    const history = format?.readHistory(body) ?? [];
    const own = agentCallOf(content.messages, content.tools, model);
    const link = this.#index.find(history, own.instructions);
    if (link) settleResults(link, history);
    // Where the provider keeps the history, a request need not repeat its instructions or the user's text.
    const kept = previousIdOf(body) || body.conversation ? link?.reply : undefined;
    const call = {
      ...own,
      instructions: own.instructions || (kept?.instructions ?? ''),
      input: own.input || (kept?.input ?? ''),
    };
    const [conversation, name] = this.#conversationFor(
      scope,
      link?.reply,
      nameFor(session, () => call),
      call.input,
    );
    session.recorder.declare(name, content.tools);
    if (!link) onStart(conversation.branch.enter(name));
    const step = conversation.branch.step(name, undefined, content.messages);
    const last = history.at(-1);
    conversation.step = step;
    this.#requests.set(step, {
      ...call,
      conversation,
      ids: [conversationOf(body)],
      before: last ? summaryOf(last) : '',
    });
    return step;
  }

  /** Notes a step's reply, so that a later request can continue it. */
  replied(step: StepRecorder, { text, calls, kept, results = [] }: ReadReply, awaited: AwaitedCall[]): void {
    const request = this.#requests.get(step) as Request;
    const { conversation } = request;
    const ids = [...request.ids, kept?.id ?? '', ...(kept?.items ?? []).map((item) => textAt(item, 'id'))];
    const reply = { ...request, ids, text, calls };
    for (const result of results) settle(conversation, { ...result, isMarkedOk: true });
    conversation.awaited.push(...awaited);
    conversation.reply = reply;
    this.#index.add(reply);
    this.#activations.set(reply, step.activation);
    // While it waits for results, a script keeps its turns from other activations of the agent.
    if (step.span.requests.some((call) => 'unseen' in call) && !conversation.isNodes) step.branch.end('interrupted');
  }

  #conversationFor(
    scope: Scope,
    reply: KnownReply<Conversation> | undefined,
    given: string | undefined,
    input: string,
  ): [Conversation, string] {
    const earlier = reply?.conversation.parent === scope.parent ? reply?.conversation : undefined;
    const isNodesOwn = earlier?.isNodes && (given === undefined || given === earlier.branch.activation?.agent);
    if (earlier && reply && isLatest(reply) && !earlier.isNodes && !this.#isSuperseded(earlier, reply)) {
      earlier.branch.input = input;
      return [earlier, earlier.branch.continueAs(given ?? UNNAMED).agent];
    }
    if (earlier && isNodesOwn) return [earlier, (earlier.branch.activation as Activation).agent];
    const [branch, name] = branchFor(scope, given);
    const isNodes = branch.activation !== undefined;
    const source = earlier?.step?.span.status === 'unfinished' && reply ? this.#activations.get(reply) : undefined;
    branch.input = input;
    // Several requests carry one reply at once, so control has passed to each of them.
    branch.isContinuation ||= source !== undefined && source.agent !== name;
    branch.enter(name);
    if (source && source.agent !== name)
      branch.arriveFrom({ activation: source }, reply?.calls.length ? 'model' : 'code');
    return [{ branch, parent: scope.parent, isNodes, awaited: earlier?.awaited ?? [] }, name];
  }

  /** Whether the agent had answered, and another has run from start to end since. Control then comes back anew. */
  #isSuperseded({ branch: { branch }, parent }: Conversation, { calls }: KnownReply<Conversation>): boolean {
    const last = this.#session.recorder.branches.at(-1);
    return !parent && calls.length === 0 && last !== undefined && last.start > branch.end && last.end !== OPEN;
  }
}

/** Whether nothing has continued a reply, or only a request that failed. */
function isLatest(reply: KnownReply<Conversation>): boolean {
  const { conversation } = reply;
  return conversation.reply === reply && conversation.step?.span.status !== 'unfinished';
}

function settleResults({ reply: { conversation }, index }: Link<Conversation>, history: HistoryEntry[]): void {
  if (conversation.awaited.length === 0) return;
  for (const result of history.slice(index).flatMap(({ results }) => results)) settle(conversation, result);
  // A result with an id may stand anywhere, such as between the calls of one reply.
  for (const result of history
    .slice(0, index)
    .flatMap(({ results }) => results)
    .reverse())
    if (result.id) settle(conversation, { ...result, name: '' });
}

/** Gemini gives no ids, and its results have their calls' order. */
function settle({ awaited }: Conversation, { id, name, output, error, isMarkedOk }: ToolResult): void {
  const byId = id ? awaited.findIndex((call) => call.id === id) : -1;
  const index = byId >= 0 ? byId : awaited.findIndex((call) => !(id && call.id) && name !== '' && call.name === name);
  const [call] = index < 0 ? [] : awaited.splice(index, 1);
  const isText =
    Array.isArray(output) &&
    output.length > 0 &&
    output.every((part) => isObject(part) && /text$/.test(String(part.type)));
  call?.record().finishFromResult(isText ? promptText(output) : (output ?? ''), error, isMarkedOk);
}
