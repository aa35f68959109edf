import type { Session } from '../../session/session.ts';
import { isObject } from '../../trace/values.ts';
import type { Extension } from '../ai-sdk/extension.ts';
import type { StartEvent } from '../ai-sdk/types.ts';
import { messagesOf } from '../kit/sdk/messages.ts';
import { type DeepAgent, isSubAgentTool, isTransferTool, reachableFrom, targetOf } from './agent.ts';
import { hideDebugLines, hideLateLines, takeLoggedError } from './debug-lines.ts';
import { agentBehind, loadFramework } from './framework.ts';
import { ACTIVE_AGENT_KEY, DEEP_AGENTS, REPAIR_PROMPT, SUB_AGENT_FAILURE, TASK_TAG } from './private-api.ts';
import { type DeepStepAgent, stepAgent } from './step-agent.ts';

export const FROM_ASYNC_HINT: string =
  "@deepagents/agent's swarm() calls Array.fromAsync, which Node.js has from version 22. Upgrade, or load a polyfill.";

let isLoaded = false;
let isUntested: boolean | undefined;

/** A call that an agent makes has its transfer tool and lists the active tools. Under `asTool()` its task is in a tag. */
function mayBeAgentCall(event: StartEvent): boolean {
  isUntested ??= DEEP_AGENTS.isUntested;
  const { activeTools, tools = {} } = event;
  if (isUntested || (activeTools && Object.values(tools).some((tool) => tool?.type === 'dynamic'))) return true;
  return messagesOf(event).some(({ content }) => content.includes(TASK_TAG));
}

export const deepAgentsExtension: Extension = {
  // Not before a run makes a call that may be an agent's: the import is slow, and writes to the user's home folder.
  load(event) {
    if (isLoaded || !mayBeAgentCall(event)) return undefined;
    // If we cannot load it, the app has no such agents, or `checkUnclaimed` will report one.
    const done = (): void => {
      isLoaded = true;
    };
    return loadFramework().then(done, done);
  },

  agentAt({ activeTools, tools = {} }, session, previous) {
    const agent = agentBehind(activeTools);
    const earlier = previous as DeepStepAgent | undefined;
    if (!agent || agent === earlier?.agent) return undefined;
    if (!earlier) declareTeam(agent, session);
    return stepAgent(agent, earlier?.root ?? agent, tools, session);
  },

  checkUnclaimed({ tools = {}, activeTools }, parent) {
    const isOurs =
      Object.entries(tools).some(([name, tool]) => isTransferTool(name, tool)) || (parent?.span.wrapper && activeTools);
    if (!isOurs) return;
    DEEP_AGENTS.mismatch(
      `An agent ran that did not show itself. If it comes from another copy of ${DEEP_AGENTS.name} than the one that ` +
        'agent-matchers loads, keep one copy (npm dedupe), and do not reset modules.',
    );
  },

  isRepair: (event) => !event.tools && messagesOf(event)[0]?.content.startsWith(`${REPAIR_PROMPT} "`) === true,

  isWrapper: isSubAgentTool,

  taskOf: (input) => (isObject(input) && typeof input.input === 'string' ? input.input : undefined),

  failureIn(output, call) {
    hideLateLines(call.scope.session);
    const hasFailed = typeof output === 'string' && output.startsWith(SUB_AGENT_FAILURE);
    // The result holds the error as JSON, which for most errors is `{}`. The real one went to the console.
    const logged = takeLoggedError(call, hasFailed);
    return hasFailed ? { error: logged ?? output } : undefined;
  },
};

/** Declares the agent that starts a call, and all that it can hand off to. */
export function declareTeam(root: DeepAgent, session: Session): void {
  session.frameworkKeys.add(ACTIVE_AGENT_KEY);
  if (!('fromAsync' in Array)) session.hints.streamError.add(`If the team uses swarm() or last(): ${FROM_ASYNC_HINT}`);
  hideDebugLines(session);
  for (const { name: agent, tools, handoffs } of reachableFrom(root)) {
    session.recorder.declare(agent, Object.keys(tools), handoffs);
    for (const name of Object.keys(tools).filter((key) => isSubAgentTool(tools[key]))) {
      const subAgent = targetOf(name);
      if (subAgent === undefined) session.recorder.suspectSubAgent(name);
      else session.recorder.declare(subAgent);
    }
  }
}
