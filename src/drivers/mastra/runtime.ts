import { unwatchedSymbolFor } from '../../patches/symbol-for.ts';
import type { Runtime } from '../kit/driver.ts';
import { LazyHooks } from '../kit/lazy-hooks.ts';
import type { Conversation, RunInput } from '../kit/prompt.ts';
import { isAgentResult, readAgentResult } from './agent/results.ts';
import { sendTurn } from './agent/turn.ts';
import { frameworkOf, mastra } from './hooks.ts';
import { MASTRA, type Member } from './private-api.ts';
import type { Agent, Workflow } from './types.ts';
import { isWorkflowResult, readWorkflowResult } from './workflow/results.ts';
import { runWorkflow } from './workflow/turn.ts';

const MARK: Member = 'mastra.storage.runFenceContext';
const MARK_SYMBOL = unwatchedSymbolFor(MARK);

const hooks = new LazyHooks(mastra, MASTRA, {
  packages: [MASTRA.name],
  isLoaded: () => MARK_SYMBOL in globalThis,
  loadKey: MARK,
  entries: [
    'generate',
    'stream',
    'resumeGenerate',
    'resumeStream',
    'generateLegacy',
    'streamLegacy',
    'network',
    'createRun',
  ],
  hookedEntries: /^(?!\w+\.createRun$)/,
  // Mastra takes seconds to import, and does not support an older Node.js.
  isLeftToApp: Number.parseInt(process.versions.node, 10) < 22,
});

async function prepare(team: Agent | Workflow): Promise<void> {
  await mastra.hook();
  frameworkOf(team);
}

export const agentRuntime: Runtime<Agent, Conversation | null> = {
  canApprove: true,
  canStream: () => true,
  hooks,
  prepare,
  start: (agent, prompt, session) => sendTurn(frameworkOf(agent), agent, prompt, session),
  readResult: (value, session) => (isAgentResult(value) ? readAgentResult(value, session) : undefined),
};

export const workflowRuntime: Runtime<Workflow, RunInput> = {
  hasState: true,
  canApprove: true,
  canStream: () => false,
  prepare,
  start: (workflow, input, session) => runWorkflow(frameworkOf(workflow), workflow, input, session),
  readResult: (value) => (isWorkflowResult(value) ? readWorkflowResult(value) : undefined),
};
