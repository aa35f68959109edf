import type { ModelWork } from '../../session/can-own.ts';
import { activeScope, scopes } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { type Interceptor, intercept } from '../../support/intercept.ts';
import { Peer } from '../../support/peer.ts';
import { isObject } from '../../trace/values.ts';
import { interceptAgentStart } from '../kit/agent-start.ts';
import { gateDirectCalls } from './direct-calls.ts';
import { gateGuardrails, gateToolGuardrails } from './guardrails.ts';
import { Invocation } from './invocation.ts';
import { watchMcpServer } from './mcp.ts';
import { gateModel, gateProvider, shortenRetries } from './model-gate.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import { probeTools } from './probe.ts';
import { AGENT_METHODS, lacksDriver, requestsOnlyReason, sessionWithoutDriver } from './requests-only.ts';
import { checkRealtimeAgent, refuseStubWithoutRunner } from './sockets.ts';
import { nameOf } from './team.ts';
import { toolEnded, toolStarting } from './tool-gate.ts';
import { disableVendorTracing, refuseOtherCopy } from './tracer.ts';
import { Turn } from './turn.ts';
import type { Agent, Framework, Handoff, Runner, RunResult, Tool } from './types.ts';

/** The Responses model asks this method whether to throw for a reply. */
const CHECK_REPLY = '_getUnsuccessfulResponseTerminalType';

export const openAiAgents: Peer<Framework> = new Peer(OPENAI_AGENTS.name, (framework) => {
  const agents: object = framework.Agent.prototype;
  const responsesModel: object = framework.OpenAIResponsesModel?.prototype ?? {};
  const tracer = framework.getGlobalTraceProvider();
  interceptAgentStart<Runner>(framework.Runner.prototype, 'run', identify, (proceed, args, runner) => {
    const scope = activeScope();
    if (!scope) return proceed(...args);
    return (async () => {
      const [agent, input, options] = args;
      const isRequestsOnly = lacksDriver(framework);
      if (isRequestsOnly && (await isRequestsOnly)) {
        scope.session.recorder.noteRequestsOnly(requestsOnlyReason());
        gateRunner(runner, framework);
        return proceed(...args);
      }
      OPENAI_AGENTS.require(agents, ...AGENT_METHODS);
      OPENAI_AGENTS.require(runner, 'inputGuardrailDefs', 'outputGuardrailDefs');
      OPENAI_AGENTS.require(runner.config, 'modelProvider');
      OPENAI_AGENTS.require(responsesModel, 'getResponse', 'getStreamedResponse');
      OPENAI_AGENTS.require(tracer, 'createTrace', 'createSpan');
      requireHooked(input?._currentAgent ?? agent, scope.session);
      const invocation = Invocation.startOrResume(scope, agent, input);
      gateRunner(runner, framework);
      gateGuardrails(agent.inputGuardrails, 'execute', 'input');
      // A saved state may go straight on to its approved calls.
      const problem = typeof input === 'string' || Array.isArray(input) ? undefined : await probeTools(framework);
      if (problem) OPENAI_AGENTS.mismatch(problem);
      const running = scopes.run(invocation.scope, proceed, agent, input, invocation.watchingErrors(options));
      return follow(invocation, running as Promise<RunResult>);
    })();
  });
  hookAgents(agents, framework);
  disableVendorTracing(tracer, framework);
  for (const server of [framework.MCPServerStdio, framework.MCPServerStreamableHttp, framework.MCPServerSSE])
    if (server) watchMcpServer(server.prototype);
  intercept(responsesModel, CHECK_REPLY, (proceed, args) => {
    const failure = proceed(...args);
    const turn = failure ? Turn.current() : undefined;
    turn?.readEnding(args[0]);
    turn?.failedReplies.push({ usage: args[0]?.usage });
    return failure;
  });
});

/** Stops the run if the agent is from a copy of the framework that we have not hooked. */
function requireHooked(agent: Agent, session: Session): Agent {
  return openAiAgents.copies.some((copy) => agent instanceof copy.Agent) ? agent : refuseOtherCopy(session, agent.name);
}

function identify(_runner: Runner, [agent, input]: unknown[]): ModelWork {
  return {
    agent: (agent as Agent | undefined)?.name,
    input: isObject(input) && !Array.isArray(input) ? undefined : input,
  };
}

function gateRunner({ config, inputGuardrailDefs, outputGuardrailDefs }: Runner, framework: Framework): void {
  gateProvider(config.modelProvider, framework);
  gateModel(config.model);
  shortenRetries(config.modelSettings);
  gateGuardrails(inputGuardrailDefs, 'run', 'input');
  gateGuardrails(outputGuardrailDefs, 'run', 'output');
}

/** Records how a run ends, which for a stream is after its result is returned. */
async function follow(invocation: Invocation, running: Promise<RunResult>): Promise<RunResult> {
  const fail = (error: unknown): void => invocation.fail(error);
  running.catch(fail).catch(() => {});
  const result = await running;
  // What `end` throws has stopped the run already, so it needs no handler.
  if (result.completed) result.completed.then(() => invocation.end(result), fail).catch(() => {});
  else invocation.end(result);
  return result;
}

type AgentHook = (invocation: Invocation, ...call: Parameters<Interceptor<Agent>>) => unknown;

/** A runner's own events miss the agents under `asTool()`, so these hooks are on the agents. */
function hookAgents(prototype: object, framework: Framework): void {
  const hook = (method: string, note: AgentHook): void =>
    void intercept<Agent>(prototype, method, (proceed, args, agent) => {
      const invocation = Invocation.current();
      if (!invocation && method === 'getSystemPrompt') checkRealtimeAgent(agent);
      if (!invocation && sessionWithoutDriver()) gateModel(agent.model);
      return invocation ? note(invocation, proceed, args, agent) : proceed(...args);
    });

  hook('getAllTools', async ({ setup, scope }, proceed, args, agent) => {
    // An app's own kind of server may have dropped `isError` from what its client returned.
    for (const server of agent.mcpServers ?? [])
      for (const holder of [server, ...Object.values(server).filter(isObject)]) watchMcpServer(holder);
    setup.tools = (await proceed(...args)) as Tool[];
    for (const tool of setup.tools) {
      gateToolGuardrails(tool);
      gateDirectCalls(tool);
    }
    if (setup.tools.length > 0) setup.toolProblem = await probeTools(framework);
    scope.session.recorder.declare(agent.name, setup.tools.map(nameOf));
    return setup.tools;
  });
  hook('getEnabledHandoffs', async ({ setup, knownAgents }, proceed, args) => {
    setup.handoffs = (await proceed(...args)) as Handoff[];
    for (const { agentName } of setup.handoffs) knownAgents.add(agentName);
    return setup.handoffs;
  });
  hook('getSystemPrompt', (invocation, proceed, args, agent) => {
    invocation.agent = agent;
    gateModel(agent.model);
    shortenRetries(agent.modelSettings);
    gateGuardrails(agent.outputGuardrails, 'execute', 'output');
    return proceed(...args);
  });
  intercept<Agent>(prototype, 'emit', (proceed, args, agent) => {
    const [event, , subject, second, third] = args;
    const invocation = Invocation.current();
    if (!invocation && event === 'agent_tool_start' && !sessionWithoutDriver()) refuseStubWithoutRunner(subject);
    const hasListeners = proceed(...args);
    if (!invocation) return hasListeners;
    if (event === 'agent_tool_start') toolStarting(invocation, subject, second.toolCall);
    else if (event === 'agent_tool_end') toolEnded(invocation, subject, third.toolCall, second);
    else if (event === 'agent_handoff') invocation.handOff(requireHooked(subject, invocation.scope.session));
    else if (event === 'agent_end') invocation.answer(agent, subject);
    return hasListeners;
  });
}
