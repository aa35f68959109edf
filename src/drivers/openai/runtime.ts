import { isApproved } from '../../session/approval.ts';
import type { Session } from '../../session/session.ts';
import type { Prompt } from '../../trace/types.ts';
import type { Outcome, Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import { chatMessages } from '../kit/prompt.ts';
import { openAiAgents } from './hooks.ts';
import { inputOf, itemOf } from './items.ts';
import { OPENAI_AGENTS } from './needs.ts';
import { probeTools } from './probe.ts';
import { isRunResult, readRunResult } from './results.ts';
import { nameOfRequest, reachableFrom } from './team.ts';
import { TRACER, watchSpans } from './tracer.ts';
import type { Agent, Framework, RunResult } from './types.ts';

const hooks = new LazyHooks(openAiAgents, OPENAI_AGENTS, [OPENAI_AGENTS.name], TRACER);

export const runtime: Runtime<Agent> = {
  canApprove: true,
  canStream: () => true,
  hooks: {
    install(isOpaque) {
      // The app's copy may be one that we cannot load at all.
      watchSpans();
      return hooks.install(isOpaque);
    },
    checkInstalled: () => hooks.checkInstalled(),
  },
  async prepare(agent) {
    await openAiAgents.hook();
    const framework = frameworkOf(agent);
    // Its result is kept, so this only takes the probe off the run's clock.
    if (agent.tools.length > 0) await probeTools(framework);
  },
  start,
  readResult: (value, session) => (isRunResult(value) ? readRunResult(value, session) : undefined),
};

function frameworkOf(agent: Agent): Framework {
  return (
    openAiAgents.copies.find((copy) => agent instanceof copy.Agent) ??
    OPENAI_AGENTS.mismatch('This agent is not from the copy that agent-matchers loads. Keep one copy (npm dedupe).')
  );
}

async function start(root: Agent, prompt: Prompt, session: Session): Promise<Outcome> {
  const framework = frameworkOf(root);
  const { options, context, signal, recorder } = session;
  recorder.declareAllHandoffs();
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
      if (await isApproved(session, nameOfRequest(request), asker.name, inputOf(rawItem)))
        result.state.approve(request);
      else result.state.reject(request);
    }
    input = result.state;
  }
}
