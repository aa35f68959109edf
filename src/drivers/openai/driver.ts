import { isApproved } from '../../session/approval.ts';
import type { Session } from '../../session/session.ts';
import type { Prompt } from '../../trace/types.ts';
import { installHooks } from '../hooks.ts';
import type { Driver, Outcome } from '../kit/driver.ts';
import { chatMessages } from '../kit/prompt.ts';
import { explained } from '../returned.ts';
import { openAiAgents } from './hooks.ts';
import { inputOf, itemOf } from './items.ts';
import { OPENAI_AGENTS } from './needs.ts';
import { probeTools } from './probe.ts';
import { readRunResult } from './results.ts';
import { nameOf, reachableFrom } from './team.ts';
import type { Agent, Framework, RunResult } from './types.ts';

export function openAiDriver(agent: Agent): Driver {
  return {
    kind: `an ${OPENAI_AGENTS.name} agent`,
    canStream: true,
    canApprove: true,
    async prepare() {
      if (!openAiAgents.isHooked) await openAiAgents.hook();
      await installHooks(false);
      const framework = openAiAgents.copies.find((copy) => agent instanceof copy.Agent);
      if (!framework)
        return OPENAI_AGENTS.mismatch(
          'This agent is not from the copy that agent-matchers loads. Keep one copy (npm dedupe).',
        );
      if (agent.tools.length > 0) await probeTools(framework);
      return (prompt, session) => explained(session, () => start(framework, agent, prompt, session));
    },
  };
}

async function start(framework: Framework, root: Agent, prompt: Prompt, session: Session): Promise<Outcome> {
  const { options, context, signal, recorder } = session;
  recorder.declaresHandoffs = true;
  const earlier = session.options.history as RunResult | undefined;
  // A conversation goes on with the agent that answered last.
  const agent = earlier ? ([...reachableFrom(root)].find(({ name }) => name === earlier.lastAgent.name) ?? root) : root;
  let input: unknown =
    typeof prompt === 'string' && !earlier
      ? prompt
      : [...(earlier?.history ?? []), ...chatMessages(prompt, OPENAI_AGENTS.name).map(itemOf)];
  for (;;) {
    const result = await framework.run(agent, input, { context, signal, stream: options.mode === 'stream' });
    const outcome = await readRunResult(result, session);
    if (!options.approve || result.interruptions.length === 0) return { ...outcome, history: result };
    for (const request of result.interruptions) {
      const { agent: asker, rawItem } = request;
      const name = rawItem.type === 'function_call' ? nameOf(rawItem) : (request.name ?? rawItem.name ?? '');
      if (await isApproved(session, name, asker.name, inputOf(rawItem))) result.state.approve(request);
      else result.state.reject(request);
    }
    input = result.state;
  }
}
