// Mastra 0.x is traced from its requests. Its hooks only keep out what requests can neither answer nor show.

import { privateFieldsOf } from '../../patches/inspector.ts';
import { isTracedByName } from '../../script/traced-tools.ts';
import type { TeamOptions } from '../../session/options.ts';
import { activeScope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { isBun } from '../../support/bun.ts';
import { intercept } from '../../support/intercept.ts';
import { loadPeer } from '../../support/peer.ts';
import { UsageError } from '../../support/usage-error.ts';
import { printName } from '../../trace/print.ts';
import { asList, at, type Fields, isThenable } from '../../trace/values.ts';
import type { RequestsOnly } from '../kit/driver.ts';
import { type Conversation, isConversation, type RunInput } from '../kit/prompt.ts';
import { guardUnknownModel, namesByInstructions } from '../kit/requests-only.ts';
import { checkRealTool } from '../kit/tool-call.ts';
import { MASTRA } from './private-api.ts';
import { isAgent, memberOf } from './shape.ts';
import type { Agent, Engine, Workflow } from './types.ts';
import { workflowResults } from './workflow/results.ts';
import { fromPrompt, fromState } from './workflow/turn.ts';

type Methods = Record<string, ((...args: unknown[]) => Promise<Fields>) | undefined>;

const reason = (): string => MASTRA.requestsOnly('1.0.4');
/** The workflows that make up an agent's own loop. */
const AGENT_WORKFLOWS = ['execution-workflow', 'agentic-loop', 'executionWorkflow'];
const UNSEEN_STEPS = "A workflow's steps, and the tools that they run, make no requests.";

export function isBeforeVersion1(agent: object): boolean {
  return 'getTools' in agent && !('listTools' in agent);
}

function noteRelease(): Session | undefined {
  const session = activeScope()?.session;
  session?.recorder.noteRequestsOnly(reason());
  return session;
}

export function hookWithoutDriver(agents: object, engine: object): void {
  intercept(agents, 'getLLM', (proceed, args) => {
    const session = noteRelease();
    const check = (llm: unknown): unknown => {
      const fields = privateFieldsOf(llm as object);
      const models = asList(fields['#models'] ?? { model: (llm as Methods).getModel?.() });
      if (!models.every((entry) => sendsRequests(at(entry, 'model') as object))) guardUnknownModel(session as Session);
      return llm;
    };
    const llm = proceed(...args);
    return !session ? llm : isThenable(llm) ? llm.then(check) : check(llm);
  });
  intercept(engine, 'execute', (proceed, args) => {
    const result = proceed(...args) as Promise<object>;
    return activeScope() ? result.then((ended) => workflowResults.add(ended) && ended) : result;
  });
  intercept<Engine>(engine, 'executeStep', (proceed, args) => {
    const [{ step, workflowId }] = args;
    const session = AGENT_WORKFLOWS.includes(workflowId) ? undefined : noteRelease();
    session?.recorder.noteGap({
      affects: ['agents', 'handoffs', 'delegations', 'tool calls', 'errors'],
      reason: UNSEEN_STEPS,
    });
    // Under Bun no closure shows which steps are tools.
    if (session && (isBun ? step.component !== 'AGENT' : memberOf(step).tool)) checkToolStep(session, step.id);
    return proceed(...args);
  });
}

/** Mastra's router calls a provider, and its wrapper holds the app's model. */
function sendsRequests(model: object): boolean {
  if (model.constructor.name === 'ModelRouterLanguageModel') return true;
  return at(privateFieldsOf(model)['#model'] ?? model, 'config.headers') !== undefined;
}

function checkToolStep(session: Session, name: string): void {
  if (isTracedByName(name)) return;
  if (session.stubs.get(name))
    session.refuse(
      `The stub tools.${printName(name)} cannot replace a workflow's step. It did not run. Use traceTool().`,
    );
  checkRealTool(session, name, undefined, false);
}

export async function withoutDriver(
  team: Agent | Workflow,
  mode: TeamOptions['mode'],
  input: RunInput,
): Promise<RequestsOnly> {
  if (!isAgent(team) && !('executionEngine' in team))
    throw new UsageError(`A legacy workflow has no input for a prompt. Start it in a function. ${reason()}`);
  const stated = isAgent(team) || !input || isConversation(input) ? undefined : fromState(team, input.state);
  const { RuntimeContext } = await loadPeer<{ RuntimeContext: new (entries: unknown) => object }>(
    '@mastra/core/runtime-context',
  );
  const agents = isAgent(team) ? [team] : Object.values(team.steps).flatMap((step) => memberOf(step).agent ?? []);
  return {
    reason: reason(),
    prompt: stated && '',
    agents: namesByInstructions(agents.map((agent) => [agent.id, privateFieldsOf(agent)['#instructions']])),
    async team(prompt, { context, signal }) {
      const runtimeContext = context instanceof RuntimeContext ? context : new RuntimeContext(Object.entries(context));
      if (isAgent(team))
        return ask(team as unknown as Methods, prompt, mode ?? 'generate', { runtimeContext, abortSignal: signal });
      const methods = team as unknown as Methods;
      const run = (await (methods.createRunAsync ?? methods.createRun)?.call(team)) as Methods;
      return run.start?.({ ...(stated ?? fromPrompt(team, prompt)), runtimeContext });
    },
  };
}

/** The names of the methods for AI SDK 4's models, and for 5's, changed from release to release. */
async function ask(agent: Methods, prompt: Conversation, mode: string, options: object): Promise<unknown> {
  const isLegacy = (await agent.getModel?.(options))?.specificationVersion === 'v1';
  const method = agent[mode + (isLegacy ? 'Legacy' : MASTRA.isBefore('0.20') ? 'VNext' : '')] ?? agent[mode];
  const result = await method?.call(agent, prompt, options);
  // The `text` of AI SDK 4's stream runs all steps together.
  return isLegacy && mode === 'stream' ? result?.fullStream : result;
}
