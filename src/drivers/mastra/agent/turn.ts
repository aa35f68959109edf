import type { MessageListInput } from '@mastra/core/agent/message-list';
import { copyContext } from '../../../session/context.ts';
import type { Session } from '../../../session/session.ts';
import { UsageError } from '../../../support/usage-error.ts';
import { uuid } from '../../../support/uuid.ts';
import { printName } from '../../../trace/print.ts';
import type { Outcome } from '../../kit/driver.ts';
import { MessageList } from '../../kit/message-list.ts';
import { type Conversation, chatMessages, type PromptMessage } from '../../kit/prompt.ts';
import { runKey } from '../questions.ts';
import { answerAll, type Resumable, resumeEarlier, type Suspension, suspendedIn } from '../suspension.ts';
import type { Agent, AgentOptions, RequestContext } from '../types.ts';
import { AGENT_LOOP } from './invocation.ts';
import { isSilentSuspension, readAgentResult } from './results.ts';

/** Where a conversation stands. An agent with memory keeps it in a thread, and any other is sent its messages again. */
interface History {
  runId: string;
  messages: MessageList<unknown>;
  /** Mastra stores no system messages. */
  system: PromptMessage[];
  thread?: { memory: AgentOptions['memory']; isContinued: boolean };
  suspension?: Suspension;
}

export async function sendTurn(
  agent: Agent,
  prompt: Conversation | null,
  session: Session,
  requestContext: RequestContext,
): Promise<Outcome> {
  const earlier = session.options.history as History | undefined;
  const thread = agent.hasOwnMemory() ? await threadFor(agent, earlier, requestContext) : undefined;
  const runId = (prompt === null && earlier?.runId) || uuid();
  const isStream = session.options.mode === 'stream';
  const options = { runId, requestContext, memory: thread?.memory };
  const team: Resumable = {
    key: runKey(AGENT_LOOP, runId),
    hasStorage: agent.getMastraInstance()?.getStorage() !== undefined,
    async resume(target, data) {
      try {
        const all = { ...options, ...(target as object), abortSignal: session.signals.fresh() };
        return await readAgentResult(await agent[isStream ? 'resumeStream' : 'resumeGenerate'](data, all), session);
      } catch (error) {
        if (isSilentSuspension(error) && suspendedIn(session).has(team.key)) return { text: '' };
        throw error;
      }
    },
  };
  const added = prompt === null ? [] : chatMessages(prompt, 'Mastra');
  const system = [...(earlier?.system ?? []), ...added.filter(({ role }) => role === 'system')];
  const send = async (): Promise<Outcome> => {
    const stored = earlier?.thread && thread ? [] : (copyContext(earlier?.messages.items ?? []) as unknown[]);
    const sent = [...(earlier?.system ?? []), ...stored, ...added] as MessageListInput;
    const all = { ...options, abortSignal: session.signals.fresh() };
    return readAgentResult(await agent[isStream ? 'stream' : 'generate'](sent, all), session);
  };
  const { suspension, ...outcome } =
    prompt === null
      ? await resumeEarlier(team, session, earlier?.suspension)
      : await answerAll(team, session, await send());
  const messages = new MessageList((outcome.history as unknown[] | undefined) ?? [], earlier?.messages);
  return { ...outcome, history: { runId, messages, system, thread, suspension } satisfies History };
}

/** Each conversation gets a thread and a resource of its own, unless the app has chosen them. */
async function threadFor(
  agent: Agent,
  earlier: History | undefined,
  requestContext: RequestContext,
): Promise<History['thread']> {
  if (earlier?.thread?.isContinued)
    throw new UsageError(
      `The run in \`after\` has been continued before, and ${printName(agent.id)}'s memory has moved on since. Run the earlier turns again.`,
    );
  if (earlier?.thread) {
    earlier.thread.isContinued = true;
    return { memory: earlier.thread.memory, isContinued: false };
  }
  const { thread = uuid(), resource = uuid() } = (await agent.getDefaultOptions({ requestContext })).memory ?? {};
  return { memory: { thread, resource }, isContinued: false };
}
