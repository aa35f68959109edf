import type { MessageListInput } from '@mastra/core/agent/message-list';
import { copyContext } from '../../../session/context.ts';
import type { Session } from '../../../session/session.ts';
import { UsageError } from '../../../support/usage-error.ts';
import { uuid } from '../../../support/uuid.ts';
import { printName } from '../../../trace/print.ts';
import type { Outcome } from '../../kit/driver.ts';
import { MessageList } from '../../kit/message-list.ts';
import { type Conversation, chatMessages, type PromptMessage } from '../../kit/prompt.ts';
import { requestContextOf } from '../context.ts';
import { runKey } from '../questions.ts';
import {
  type Answered,
  answerAll,
  isSuspended,
  type Resumable,
  resumeEarlier,
  type Suspension,
} from '../suspension.ts';
import type { Agent, AgentOptions, Framework, RequestContext } from '../types.ts';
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
  framework: Framework,
  agent: Agent,
  prompt: Conversation | null,
  session: Session,
): Promise<Outcome> {
  const earlier = session.options.history as History | undefined;
  const requestContext = requestContextOf(framework, session);
  const thread = agent.hasOwnMemory() ? await threadFor(agent, earlier, requestContext) : undefined;
  const runId = (prompt === null && earlier?.runId) || uuid();
  const isStream = session.options.mode === 'stream';
  const options = (): object => ({
    runId,
    requestContext,
    memory: thread?.memory,
    abortSignal: session.signals.fresh(),
  });
  const team: Resumable = {
    key: runKey(AGENT_LOOP, runId),
    hasStorage: agent.getMastraInstance() !== undefined,
    async resume(target, data) {
      try {
        const result = await agent[isStream ? 'resumeStream' : 'resumeGenerate'](data, {
          ...options(),
          ...(target as object),
        });
        return await readAgentResult(result, session);
      } catch (error) {
        if (isSilentSuspension(error) && isSuspended(session, team)) return { text: '' };
        throw error;
      }
    },
  };
  const added = prompt === null ? [] : chatMessages(prompt, 'Mastra');
  const system = [...(earlier?.system ?? []), ...added.filter(({ role }) => role === 'system')];

  let answered: Answered;
  if (prompt === null) answered = await resumeEarlier(earlier?.suspension, team, session);
  else {
    const stored = earlier?.thread && thread ? [] : (copyContext(earlier?.messages.items ?? []) as unknown[]);
    const sent = [...(earlier?.system ?? []), ...stored, ...added];
    const result = await agent[isStream ? 'stream' : 'generate'](sent as MessageListInput, options());
    answered = await answerAll(team, session, await readAgentResult(result, session));
  }
  const { outcome, suspension } = answered;
  const messages = new MessageList((outcome.history as unknown[] | undefined) ?? [], earlier?.messages);
  const history: History = { runId, messages, system, thread, suspension };
  return { ...outcome, history };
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
