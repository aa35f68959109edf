import { branchFor } from '../../../session/parent.ts';
import { activeScope, iterateIn, type Scope } from '../../../session/scope.ts';
import { perSession, type Session } from '../../../session/session.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { agentKey } from '../../../trace/names.ts';
import { asList, isObject } from '../../../trace/values.ts';
import { LANGGRAPH } from '../private-api.ts';
import type { ChatMessage, Config, Graph, GraphNode } from '../types.ts';
import { AgentRun } from './agent-run.ts';
import { keepOwnCheckpointers } from './checkpoints.ts';
import { GraphRun } from './graph-run.ts';
import { NodeActivation } from './node-activation.ts';
import { nodeContextIn } from './node-context.ts';
import { Reviews } from './reviews.ts';
import { isOneAgent, shapeOf, subgraphsOf } from './shape.ts';
import { commandIn, interruptsIn, isCommand } from './state.ts';
import { TeamRun } from './team-run.ts';

/** Set in a run once any graph has started. */
export const SAW_GRAPH = 'langchain-saw-graph';

/** The graph runs that wait for a human, by thread and namespace: this run's, and those of the run that it resumes. */
export const pausedIn = perSession('langchain-paused', () => ({
  suspended: new Map<string, GraphRun[]>(),
  /** By namespace alone, since a run that is resumed again goes on in a copy of its thread. */
  earlier: new Map<string, GraphRun[]>(),
  /** The results of the calls that the test has denied at a breakpoint of that run. */
  denials: [] as ChatMessage[],
}));

type Invokable = { invoke(input: unknown, config: Config): unknown };

/** Hooks the classes of this graph's copy of LangGraph: where a graph runs, and where it gets a node to run. */
export function hookGraphs(graph: Graph): void {
  const graphs = ownerOf(graph, '_streamIterator') ?? LANGGRAPH.missing('_streamIterator');
  const nodes = ownerOf(Object.values(graph.nodes)[0] ?? {}, 'getNode') ?? LANGGRAPH.missing('getNode');
  keepOwnCheckpointers(graph);
  intercept<Graph>(graphs, '_streamIterator', (proceed, args, self) => {
    const scope = activeScope();
    const chunks = proceed(...args) as AsyncIterable<unknown>;
    return scope ? traced(scope, self, args[0], args[1] ?? {}, chunks) : chunks;
  });
  intercept<GraphNode>(nodes, 'getNode', (proceed, args, node) => {
    const run = activeScope()?.frame;
    const runnable = proceed(...args) as Invokable | undefined;
    if (!runnable || !GraphRun.is(run)) return runnable;
    const invoke: Invokable['invoke'] = (input, config) =>
      run.runNode(node, input, config, (nodeConfig) => runnable.invoke(input, nodeConfig));
    // A copy, since the node may hand out the same one again.
    return Object.assign(Object.create(Object.getPrototypeOf(runnable)), runnable, { invoke });
  });
}

async function* traced(
  scope: Scope,
  graph: Graph,
  input: unknown,
  config: Config,
  chunks: AsyncIterable<unknown>,
): AsyncGenerator<unknown> {
  const { session } = scope;
  session.slot(SAW_GRAPH, () => true);
  const { suspended, earlier } = pausedIn(session);
  const reviews = Reviews.in(session);
  // A subgraph is given its input again when it resumes, in a namespace that names its task.
  const { thread_id: thread, checkpoint_ns: namespace = '' } = config.configurable ?? {};
  const key = `${thread}\0${namespace}`;
  const resumed = namespace !== '' || input === null || isCommand(input) ? suspended.get(key)?.shift() : undefined;
  if (isCommand(input)) reviews.resumed(input.resume);
  if (input === null && !scope.parent) reviews.passedBreakpoint();
  resumed?.resume();
  const run = resumed ?? start(scope, graph, input);
  const inherited = resumed ? undefined : earlier.get(namespace)?.shift();
  if (inherited) run.restore(inherited);
  if (inherited) run.openCalls.settle(pausedIn(session).denials);
  const keepState = scope.parent ? undefined : stateKeeper(session, graph, run);
  const suspend = (): void => {
    if (!run.hasQuestion) reviews.askedAtBreakpoint(run.openCalls.pending, run.nextNode);
    run.hasQuestion = false;
    run.stop('interrupted');
    run.isInterrupted = false;
    suspended.set(key, [...(suspended.get(key) ?? []), run]);
  };

  try {
    for await (const chunk of iterateIn({ session, parent: scope.parent, frame: run }, chunks)) {
      run.isInterrupted ||= asList(chunk).some((part) => isObject(part) && '__interrupt__' in part);
      yield chunk;
    }
  } catch (error) {
    if (interruptsIn(error)) suspend();
    else if (commandIn(error)) run.stop('handed-off');
    else run.fail(error);
    throw error;
  } finally {
    keepState?.();
  }
  if (run.isInterrupted) suspend();
  else run.finish();
}

/** Gives a function that makes a graph's state the run's. Of several graphs it is the last to start, whichever ends last. */
function stateKeeper(session: Session, graph: Graph, run: GraphRun): () => void {
  const latest = session.slot('langchain-latest-graph', () => ({ run }));
  latest.run = run;
  LANGGRAPH.require(graph, 'outputChannels');
  return () => {
    if (latest.run === run && run.read) session.results.state = run.read(graph.outputChannels);
  };
}

function start(scope: Scope, graph: Graph, input: unknown): GraphRun {
  const { isAgent, name } = shapeOf(graph);
  const nodeContext = nodeContextIn(scope);
  const task =
    scope.call?.span.wrapper && isObject(scope.call.span.input) ? scope.call.span.input.subagent_type : undefined;
  if (typeof task === 'string') {
    if (isOneAgent(graph)) return new AgentRun(scope, graph, task, input);
    return new TeamRun(scope, graph, new NodeActivation(...branchFor(scope, task)), input);
  }
  // A node that is this graph, or has its name, is the agent. One that merely calls it has a sub-agent.
  const isTheNode =
    nodeContext !== undefined &&
    (name === undefined ||
      agentKey(name) === agentKey(nodeContext.agent().name) ||
      subgraphsOf(nodeContext.node).some(({ nodes }) => nodes === graph.nodes));
  if (isTheNode && isOneAgent(graph)) return new AgentRun(scope, graph, undefined, input);
  if (isAgent) return new AgentRun(scope, graph, name, input);
  return new TeamRun(scope, graph, isTheNode ? new NodeActivation(...branchFor(scope, undefined)) : undefined, input);
}
