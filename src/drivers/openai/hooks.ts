import { activeScope, scopes } from '../../run/scope.ts';
import { type Interceptor, intercept } from '../intercept.ts';
import { Peer } from '../load.ts';
import { gateGuardrails } from './guardrails.ts';
import { Invocation } from './invocation.ts';
import { gateModel, gateProvider } from './model-gate.ts';
import { nameOf } from './team.ts';
import { toolEnded, toolStarting } from './tool-gate.ts';
import {
  type Agent,
  type Framework,
  type Handoff,
  PACKAGE,
  type Runner,
  type RunResult,
  SUPPORTED,
  type Tool,
} from './types.ts';

const AGENT_HOOKS = ['emit', 'getSystemPrompt', 'getAllTools', 'getEnabledHandoffs', 'processFinalOutput'];

export const openAiAgents: Peer<Framework> = new Peer(PACKAGE, (framework) => {
  const agents: object = framework.Agent.prototype;
  const missing = AGENT_HOOKS.find((method) => !(method in agents));
  intercept<Runner>(framework.Runner.prototype, 'run', (proceed, args, runner) => {
    const scope = activeScope();
    if (!scope) return proceed(...args);
    return (async () => {
      if (missing) scope.session.refuse(`This version has no Agent.${missing}() to trace it by. ${SUPPORTED}.`);
      const invocation = Invocation.startOrResume(scope, args[0], args[1]);
      gateRunner(runner, args[0]);
      return follow(invocation, scopes.run(invocation.scope, proceed, ...args) as Promise<RunResult>);
    })();
  });
  hookAgents(agents);
  keepTracesHome(framework);
});

function gateRunner({ config, inputGuardrailDefs, outputGuardrailDefs }: Runner, agent: Agent): void {
  gateProvider(config.modelProvider);
  gateModel(config.model);
  gateGuardrails(inputGuardrailDefs, 'run', 'input');
  gateGuardrails(outputGuardrailDefs, 'run', 'output');
  gateGuardrails(agent.inputGuardrails, 'execute', 'input');
}

async function follow(invocation: Invocation, running: Promise<RunResult>): Promise<RunResult> {
  const fail = (error: unknown): void => invocation.fail(error);
  running.catch(fail).catch(() => {});
  const result = await running;
  // A refusal in here has stopped the run already.
  if (result.completed) result.completed.then(() => invocation.end(result), fail).catch(() => {});
  else invocation.end(result);
  return result;
}

/** A runner's own events miss the agents under `asTool()`, so these hooks are on the agents. */
function hookAgents(prototype: object): void {
  const hook = (
    method: string,
    note: (invocation: Invocation, ...call: Parameters<Interceptor<Agent>>) => unknown,
  ): void =>
    void intercept<Agent>(prototype, method, (proceed, args, agent) => {
      const invocation = Invocation.current();
      return invocation ? note(invocation, proceed, args, agent) : proceed(...args);
    });

  hook('getAllTools', async (invocation, proceed, args, agent) => {
    invocation.tools = (await proceed(...args)) as Tool[];
    invocation.scope.session.recorder.declare(agent.name, invocation.tools.map(nameOf));
    return invocation.tools;
  });
  hook('getEnabledHandoffs', async (invocation, proceed, args) => {
    invocation.handoffs = (await proceed(...args)) as Handoff[];
    return invocation.handoffs;
  });
  hook('getSystemPrompt', (invocation, proceed, args, agent) => {
    invocation.prepare(agent);
    gateModel(agent.model);
    gateGuardrails(agent.outputGuardrails, 'execute', 'output');
    return proceed(...args);
  });
  hook('emit', (invocation, proceed, args, agent) => {
    const [event, , subject, second, third] = args;
    const hasListeners = proceed(...args);
    if (event === 'agent_tool_start') toolStarting(invocation, subject, second.toolCall);
    else if (event === 'agent_tool_end') toolEnded(invocation, subject, third.toolCall, second);
    else if (event === 'agent_handoff') invocation.handOff(subject);
    else if (event === 'agent_end') invocation.answer(agent, subject);
    return hasListeners;
  });
}

/** The framework sends its traces to its vendor by default. Those of a scripted run are never made. */
function keepTracesHome({ getGlobalTraceProvider, NoopTrace }: Framework): void {
  const isScripted = (): boolean => scopes.getStore()?.session.script !== undefined;
  const provider = getGlobalTraceProvider();
  intercept(provider, 'createTrace', (proceed, args) => (isScripted() ? new NoopTrace() : proceed(...args)));
  intercept(provider, 'createSpan', (proceed, [options, ...rest]) =>
    proceed(isScripted() ? { ...options, disabled: true } : options, ...rest),
  );
}
