import { activeScope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { intercept, originalOf, ownerOf } from '../../support/intercept.ts';
import { interceptAgentStart } from '../kit/agent-start.ts';
import { agentsByTools, type ModelCall } from './model-call.ts';
import { standIn } from './model-gate.ts';
import { AI } from './private-api.ts';
import { tracedTelemetry } from './telemetry.ts';
import type { CallOptions, Model, Prepared, PrepareStep, SdkAgent } from './types.ts';

/** Hooks the method through which `generate` and `stream` both get their settings. */
export function hookSdkAgents(agent: object): void {
  const owner = ownerOf(agent, 'prepareCall') ?? agent;
  if (Object.getOwnPropertyDescriptor(owner, 'prepareCall')?.get) return;
  const isHooked = intercept<SdkAgent>(owner, 'prepareCall', (proceed, args, self) => {
    const scope = activeScope();
    const settings = proceed(...args) as Promise<CallOptions>;
    return scope ? settings.then((prepared) => traced(self, prepared, scope.session)) : settings;
  });
  for (const method of ['generate', 'stream']) {
    interceptAgentStart<SdkAgent>(
      ownerOf(agent, method) ?? agent,
      method,
      ({ id }, [call]) => ({ agent: id, input: call?.prompt ?? call?.messages }),
      // Only a run that calls such an agent has to stop.
      (proceed, args) => (!isHooked && activeScope() ? AI.missing('prepareCall') : proceed(...args)),
    );
  }
}

/**
 * Under `vi.mock('ai', { spy: true })`, Vitest gives each new agent a copy of each spy that it shares with its prototype,
 * and cannot copy ours. So only the prototype itself shows the plain spy.
 */
export function keepSpyWorking(prototype: object): void {
  for (const method of ['prepareCall', 'generate', 'stream']) {
    const hooked: unknown = Reflect.get(prototype, method);
    Object.defineProperty(prototype, method, {
      get(this: object): unknown {
        return this === prototype ? originalOf(hooked) : hooked;
      },
      set(this: object, value: unknown): void {
        Object.defineProperty(this, method, { value, configurable: true, writable: true });
      },
    });
  }
}

/** An agent's settings for one call, changed so that our listeners know the agent and can answer for its model. */
function traced(agent: SdkAgent, settings: CallOptions, session: Session): CallOptions {
  const tools = { ...settings.tools };
  let current: ModelCall | undefined;
  let hasStandIn = true;
  agentsByTools.set(tools, {
    name: agent.id,
    stopWhen: settings.stopWhen,
    answerWith(call, scope) {
      current = call;
      if (!hasStandIn) scopes.enterWith(Object.assign(scope, call.scopeWithin(scope)));
    },
  });
  const call = (): ModelCall => current ?? AI.mismatch('It called a model without reporting the step.');
  const withStandIn = (step: { model: Model }, prepared?: Prepared): Prepared | undefined => {
    const model = prepared?.model ?? step.model;
    // Only the SDK can turn an id into a model, and a script needs none.
    hasStandIn = typeof model !== 'string' || session.answersInProcess;
    if (!hasStandIn) return prepared;
    const { specificationVersion, supportedUrls } = step.model;
    const named = (modelId: string): Model =>
      ({ specificationVersion, supportedUrls, provider: 'gateway', modelId }) as Model;
    return { ...prepared, model: standIn(typeof model === 'string' ? named(model) : model, call) };
  };
  // Reading an option that is not set may call our getter.
  const userPrepareStep = Object.hasOwn(settings, 'prepareStep') && settings.prepareStep;
  const prepareStep: PrepareStep = userPrepareStep
    ? async (step) => withStandIn(step, await userPrepareStep(step))
    : withStandIn;
  const telemetry = tracedTelemetry(settings.telemetry ?? settings.experimental_telemetry, { tools });
  return { ...settings, tools, prepareStep, telemetry };
}
