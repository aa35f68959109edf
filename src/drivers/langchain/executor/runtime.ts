import type { Runtime } from '../../kit/driver.ts';
import { chatMessages } from '../../kit/prompt.ts';
import { withTextHistory } from '../../kit/text-history.ts';
import { langChain } from '../hooks.ts';
import { CORE } from '../private-api.ts';
import { messagesFor } from '../prompt.ts';
import type { Executor } from '../types.ts';
import { executorOutcome, executorPeers } from './hooks.ts';

/** Runs an `AgentExecutor` with the variables that LangChain's own prompts have. */
export const runtime: Runtime<Executor> = {
  canStream: () => false,
  async prepare() {
    for (const peer of [langChain, ...executorPeers]) await peer.hook();
  },
  start: withTextHistory(async (executor, prompt, { context }) => {
    const messages = chatMessages(prompt, 'AgentExecutor');
    // A memory gives the history by itself, and takes only one variable for the input.
    const history = executor.memory ? {} : { chat_history: messages.slice(0, -1).flatMap(messagesFor) };
    const input = { input: messages.at(-1)?.content, ...history };
    // It gets no signal, since @langchain/core 0.3 leaves an aborted call's rejection unhandled. The gates stop it.
    const result = await executor.invoke(input, { configurable: context });
    return executorOutcome(result) ?? CORE.mismatch('It ran an AgentExecutor without passing through our hooks.');
  }),
};
