import type { Session } from '../../session/session.ts';
import { installHooks, sdkListeners } from '../hooks.ts';
import type { Driver, Outcome } from '../kit/driver.ts';
import { explained } from '../returned.ts';
import { hookSdkAgents } from './agent.ts';
import { converse, readAgentResult } from './conversation.ts';
import type { SdkAgent } from './is-agent.ts';
import { AI } from './needs.ts';
import type { ModelMessage } from './types.ts';

export function sdkAgentDriver(agent: SdkAgent): Driver {
  return {
    kind: 'an AI SDK agent',
    canStream: true,
    canApprove: true,
    async prepare() {
      if (!('prepareCall' in agent))
        AI.mismatch(
          'This agent has no prepareCall(), as a ToolLoopAgent does. Run any other through a function: (prompt) => agent.generate({ prompt }).',
        );
      hookSdkAgents(agent, sdkListeners);
      await installHooks(false);
      return (prompt, session) =>
        explained(session, () => converse(prompt, session, 'the AI SDK', (messages) => send(agent, messages, session)));
    },
  };
}

async function send(agent: SdkAgent, messages: ModelMessage[], session: Session): Promise<Outcome> {
  const result = await agent[session.options.mode === 'stream' ? 'stream' : 'generate']({
    messages,
    abortSignal: session.signal,
    ...(messages.some(({ role }) => role === 'system') && { allowSystemInMessages: true }),
    // `streamText` would print the error that the run reports.
    onError() {},
    ...(session.options.context !== undefined && contextOptions(agent, session.context)),
  });
  return readAgentResult(result, session);
}

/** Each version has its own name for the context, and ignores the other's. */
function contextOptions({ settings, tools = {} }: SdkAgent, context: object): object {
  const wanting = Object.keys(tools).filter((name) => tools[name]?.contextSchema);
  return {
    experimental_context: context,
    runtimeContext: context,
    toolsContext: { ...Object.fromEntries(wanting.map((name) => [name, context])), ...settings?.toolsContext },
    ...(settings?.callOptionsSchema !== undefined && { options: context }),
  };
}
