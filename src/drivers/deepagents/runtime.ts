import type { Session } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import { isPlainObject } from '../../trace/values.ts';
import { readAgentResult, sendTurn } from '../ai-sdk/conversation.ts';
import { extensions } from '../ai-sdk/extension.ts';
import type { Outcome, Runtime } from '../kit/driver.ts';
import type { Conversation } from '../kit/prompt.ts';
import { uiMessages } from '../kit/sdk/ui-messages.ts';
import { drainChunks } from '../kit/streams.ts';
import { checkAgent, type DeepAgent } from './agent.ts';
import { declareTeam, deepAgentsExtension, FROM_ASYNC_HINT } from './extension.ts';
import { hookAgents, loadFramework } from './framework.ts';
import { ACTIVE_AGENT_KEY, DEEP_AGENTS } from './private-api.ts';

export const runtime: Runtime<DeepAgent, Conversation | null> = {
  canApprove: true,
  canSwarm: true,
  canStream: () => true,
  hooks: {
    install(): undefined {
      extensions.current ??= deepAgentsExtension;
    },
  },
  async prepare(agent) {
    await loadFramework();
    checkAgent(agent);
    if (!hookAgents(agent)) DEEP_AGENTS.missing('toolsNames');
  },
  start,
};

async function start(agent: DeepAgent, prompt: Conversation | null, session: Session): Promise<Outcome> {
  const framework = await loadFramework();
  if (session.options.mode === 'swarm' && !('fromAsync' in Array)) throw new UsageError(FROM_ASYNC_HINT);
  session.recorder.declareAllHandoffs();
  declareTeam(agent, session);
  const context = withPrivateActiveAgent(session.context);
  const { mode } = session.options;
  const abortSignal = session.signal;
  return sendTurn(prompt, session, DEEP_AGENTS.name, async (modelMessages) => {
    const messages = uiMessages(modelMessages);
    if (mode === 'swarm') {
      const stream = framework.swarm(agent, messages, context, abortSignal) as AsyncIterable<unknown>;
      return withLastAnswer(await drainChunks(stream, session), session);
    }
    // Unless it is given a `transform`, `execute` sleeps after each word.
    const result = await (mode === 'stream'
      ? framework.execute(agent, messages, context, { abortSignal, transform: [] })
      : framework.generate(agent, messages, context, { abortSignal }));
    return readAgentResult(result, session);
  });
}

/** A UI stream carries neither the structured output nor a failure to parse it. */
function withLastAnswer(outcome: Outcome, session: Session): Outcome {
  const last = session.recorder.branches.at(-1)?.activations.at(-1);
  if (last?.status === 'failed') throw session.lastFailure;
  return last?.answer === outcome.text ? outcome : { ...outcome, output: last?.answer };
}

/** A class instance is shared between runs, so the framework's note of who has control must stay out of it. */
function withPrivateActiveAgent(context: object): object {
  if (isPlainObject(context)) return context;
  let active: unknown;
  return new Proxy(context, {
    get(target, key) {
      if (key === ACTIVE_AGENT_KEY) return active;
      const value: unknown = Reflect.get(target, key);
      // Private fields are out of a proxy's reach.
      return typeof value === 'function' && key !== 'constructor' && !Object.hasOwn(target, key)
        ? value.bind(target)
        : value;
    },
    set(target, key, value) {
      if (key !== ACTIVE_AGENT_KEY) return Reflect.set(target, key, value);
      active = value;
      return true;
    },
  });
}
