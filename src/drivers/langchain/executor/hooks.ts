import { branchFor } from '../../../session/parent.ts';
import { activeScope, iterateIn, type Scope, scopes } from '../../../session/scope.ts';
import { intercept } from '../../../support/intercept.ts';
import { fileOf } from '../../../support/locate.ts';
import { Peer } from '../../../support/peer.ts';
import { UNNAMED } from '../../../trace/names.ts';
import { type Fields, isObject } from '../../../trace/values.ts';
import type { Outcome } from '../../kit/driver.ts';
import { nodeContextIn, scopeOfNode } from '../graph/graph-run.ts';
import { NodeActivation } from '../graph/node-activation.ts';
import { OpenCalls } from '../tools/open-calls.ts';
import type { Executor } from '../types.ts';

/** The modules that export `AgentExecutor`: LangChain 0.3's, and the one that it moved to in 1.0. */
export const executorPeers: Peer<{ AgentExecutor: { prototype: object } }>[] = [
  'langchain/agents',
  '@langchain/classic/agents',
]
  .filter(fileOf)
  .map((name) => new Peer(name, ({ AgentExecutor }) => hookExecutors(AgentExecutor.prototype)));

const results = new WeakSet<object>();
const capped = new WeakSet<NodeActivation>();

/** The outcome of an executor, if this is its result or the last chunk of its stream. */
export function executorOutcome(result: unknown): Outcome | undefined {
  if (!isObject(result) || !results.has(result)) return undefined;
  const answer = answerIn(result);
  return typeof answer === 'string'
    ? { text: answer, response: result }
    : { text: '', output: answer, response: result };
}

/** An executor's model calls and tools are those of one agent. Without these hooks, each model call would be an agent. */
function hookExecutors(executors: object): void {
  intercept<Executor>(executors, '_call', async (proceed, args, executor) => {
    const outer = activeScope();
    if (!outer) return proceed(...args);
    const [agent, scope] = start(outer, executor);
    try {
      return finish(agent, (await scopes.run(scope, proceed, ...args)) as Fields);
    } catch (error) {
      agent.fail(error);
      throw error;
    }
  });
  intercept<Executor>(executors, '_streamIterator', (proceed, args, executor) => {
    const outer = activeScope();
    const chunks = proceed(...args) as AsyncIterable<Fields>;
    return outer ? traced(...start(outer, executor), chunks) : chunks;
  });
  // At `maxIterations`, an executor makes up an answer and throws nothing.
  intercept(executors, 'shouldContinue', (proceed, args) => {
    const goesOn = proceed(...args);
    const scope = activeScope();
    const agent = scope && nodeContextIn(scope)?.agent();
    if (agent && !goesOn) capped.add(agent);
    return goesOn;
  });
}

async function* traced(agent: NodeActivation, scope: Scope, chunks: AsyncIterable<Fields>): AsyncGenerator<Fields> {
  let last: Fields = {};
  try {
    for await (last of iterateIn(scope, chunks)) yield last;
  } catch (error) {
    agent.fail(error);
    throw error;
  }
  finish(agent, last);
}

function start(scope: Scope, { tools }: Executor): [NodeActivation, Scope] {
  const agent = new NodeActivation(...branchFor(scope, undefined));
  const names = tools.map(({ name }) => name);
  agent.onStart = () => scope.session.recorder.assume(agent.name, names);
  agent.hasTool = (name) => names.includes(name);
  if (agent.name !== UNNAMED) agent.activate();
  const context = { agent: () => agent, node: { triggers: [] }, openCalls: new OpenCalls(), tools, peers: [] };
  return [agent, scopeOfNode(scope.session, { ...context, bindsTools: false, isHook: false, isDeclined: () => false })];
}

function finish(agent: NodeActivation, result: Fields): Fields {
  results.add(result);
  if (!agent.hasStarted) agent.activate();
  agent.setAnswer(answerIn(result));
  if (capped.has(agent)) agent.branch.end('step-limit');
  else agent.finish();
  return result;
}

/** An output parser of the app's own may return other fields in place of `output`. */
function answerIn(result: Fields): unknown {
  return result.output ?? result;
}
