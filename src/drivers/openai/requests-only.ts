// A release on which the driver cannot work is traced from its requests.

import { privateFieldsOf } from '../../patches/inspector.ts';
import { activeScope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { isBun } from '../../support/bun.ts';
import { at } from '../../trace/values.ts';
import { guardUnknownModel } from '../kit/requests-only.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import { isProbe, probeTools } from './probe.ts';
import { isSubAgentTool } from './team.ts';
import type { Framework, Tool } from './types.ts';

export const AGENT_METHODS = ['getSystemPrompt', 'getAllTools', 'getEnabledHandoffs', 'processFinalOutput'] as const;

const verdicts = new WeakMap<Framework, Promise<boolean> | false>();
let reason: string | undefined;

export function requestsOnlyReason(): string {
  // Bun has no inspector, with which the gate of earlier releases finds a tool's options.
  reason ??= OPENAI_AGENTS.requestsOnly(isBun ? '0.14.3' : '0.3.5');
  return reason;
}

/** Gives no promise on a tested release, which keeps runs cheap. */
export function lacksDriver(framework: Framework): Promise<boolean> | false {
  if (isProbe()) return false;
  if (!verdicts.has(framework)) verdicts.set(framework, OPENAI_AGENTS.isUntested && tryDriver(framework));
  return verdicts.get(framework) ?? false;
}

async function tryDriver(framework: Framework): Promise<boolean> {
  const agent = new framework.Agent({ name: 'probe' });
  if (!AGENT_METHODS.every((method) => method in agent) || !isSubAgentTool(agent.asTool({}) as Tool)) return true;
  return (await probeTools(framework)) !== undefined;
}

/** The current run, if an agent has started in it without the driver. */
export function sessionWithoutDriver(): Session | undefined {
  const session = activeScope()?.session;
  return reason && session?.recorder.requestsOnly.has(reason) ? session : undefined;
}

/** Checks a model that is about to be called. The framework's own have a client, and its AI SDK adapter a provider's model. */
export function checkModelWithoutDriver(model: object): void {
  const session = sessionWithoutDriver();
  if (!session || /^OpenAI(Responses|ChatCompletions)Model$/.test(model.constructor.name)) return;
  if (!at(privateFieldsOf(model)['#model'], 'config.headers')) guardUnknownModel(session);
}
