import { activeScope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { intercept, originalOf, ownerOf } from '../../support/intercept.ts';
import { shared } from '../../support/shared.ts';
import { interceptAgentStart } from '../kit/agent-start.ts';
import type { ModelCall, StepAgent } from './model-call.ts';
import { standIn } from './model-gate.ts';
import { AI } from './private-api.ts';
import type { CallOptions, Model, Prepared, PrepareStep, SdkAgent, Telemetry, ToolSet } from './types.ts';

type CallInput = { prompt?: unknown; messages?: unknown };
type TraceTelemetry = (settings: Telemetry | undefined, options: CallOptions) => Telemetry;

/**
 * The SDK's events name no agent, but they hold the tool set. Each call gets its own copy of that, whose identity
 * gives the agent.
 */
const agentsByTools = shared('ai-sdk-agents', () => new WeakMap<ToolSet, StepAgent>());

export function agentOf(tools: ToolSet | undefined): StepAgent | undefined {
  return tools && agentsByTools.get(tools);
}

export function isAgentCall(tools: ToolSet | undefined): boolean {
  return agentOf(tools) !== undefined;
}

/** Hooks the method through which `generate` and `stream` both get their settings. */
export function hookSdkAgents(agent: object, traceTelemetry: TraceTelemetry): void {
  const owner = ownerOf(agent, 'prepareCall') ?? agent;
  if (Object.getOwnPropertyDescriptor(owner, 'prepareCall')?.get) return;
  const isHooked = intercept<SdkAgent>(owner, 'prepareCall', (proceed, args, self) => {
    const scope = activeScope();
    const settings = proceed(...args) as Promise<CallOptions>;
    return scope ? settings.then((prepared) => traced(self, prepared, scope.session, traceTelemetry)) : settings;
  });
  const identify = ({ id }: SdkAgent, [call]: CallInput[]): [string | undefined, unknown] => [
    id,
    call?.prompt ?? call?.messages,
  ];
  for (const method of ['generate', 'stream']) {
    interceptAgentStart(ownerOf(agent, method) ?? agent, method, identify, (proceed, args) =>
      // Only a run that calls such an agent has to stop.
      !isHooked && activeScope() ? AI.missing('prepareCall') : proceed(...args),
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

function traced(agent: SdkAgent, settings: CallOptions, session: Session, traceTelemetry: TraceTelemetry): CallOptions {
  const tools = { ...settings.tools };
  let current: ModelCall | undefined;
  let hasStandIn = true;
  agentsByTools.set(tools, {
    name: agent.id,
    stopWhen: settings.stopWhen,
    answerWith(call, scope) {
      current = call;
      if (!hasStandIn) scopes.enterWith(call.scopeWithin(scope));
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
  const { prepareStep: userPrepareStep } = settings;
  const prepareStep: PrepareStep = userPrepareStep
    ? async (step) => withStandIn(step, await userPrepareStep(step))
    : withStandIn;
  return {
    ...settings,
    tools,
    prepareStep,
    telemetry: traceTelemetry(settings.telemetry ?? settings.experimental_telemetry, { tools }),
  };
}
