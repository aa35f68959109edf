import { PrivateApi } from '../kit/private-api.ts';

export const CORE = new PrivateApi('@langchain/core', ['1.5'], {
  'ls:tracing_async_local_storage': 'shows that the app has loaded it',
  lc_block_translators_registry: 'shows that the app has loaded it',
  'langchain.message': 'shows that the app is loading it',
  _separateRunnableConfigFromCallOptionsCompat: 'shows that a model is about to be called',
  _generate: 'calls a model',
  _streamResponseChunks: 'calls a model that streams',
  _streamChatModelEvents: 'calls a model that streams events',
  _call: "is a tool's body",
  _configureSync: 'adds the LangSmith tracer, which a scripted run must not have',
  langchain_tracer: 'names the LangSmith tracer',
  lc_kwargs: 'marks a message',
  lc_serializable: "tells a provider's model from the app's own",
  ls_structured_output_format: 'marks a request for structured output',
});

export const LANGGRAPH = new PrivateApi('@langchain/langgraph', ['1.7'], {
  lg_is_pregel: 'marks a graph',
  lg_name: 'marks a Command or a Send',
  is_bubble_up: 'marks an interrupt',
  interrupts: 'says what an interrupt waits for',
  command: 'says where a subgraph sends its parent',
  _streamIterator: 'runs a graph',
  getNode: 'gives the code of a node that is about to run',
  bound: "holds a node's own code",
  triggers: 'lists the channels that start a node',
  subgraphs: 'lists the graphs within a node',
  builder: "holds a graph's edges",
  waitingEdges: "holds a graph's joins",
  runTool: 'marks a tool node',
  __start__: 'names the node at which a graph begins',
  __interrupt__: 'lists what a graph waits for',
  __pregel_send: 'shows the edges that a node takes',
  __pregel_read: "reads a graph's state",
  outputChannels: "lists the fields of a graph's state",
  __pregel_scratchpad: "holds the answers to a task's interrupts, before 0.4",
  __pregel_tasks: 'carries a Send',
  __pregel_task_id: "tells a node's runs apart",
  langgraph_step: 'shows which nodes are parallel',
  checkpoint_ns: 'shows which subgraph resumes',
  __handoff_destination: "says where a swarm's handoff tool leads",
  GraphRecursionError: 'names the error at the cap',
});

export const LANGCHAIN = new PrivateApi('langchain', ['1.6'], {
  model_request: "names the node that calls an agent's model",
  ModelCallLimitMiddleware: 'names the middleware that ends an agent at its cap',
  jumpTo: 'shows that middleware has ended an agent',
  before_model: "names the nodes of middleware that runs ahead of an agent's model",
});

export const ANTHROPIC = new PrivateApi('@langchain/anthropic', ['1.6'], {
  createStreamWithRetry: "gives a stream's calls of hosted tools",
});

export const DEEPAGENTS = new PrivateApi('deepagents', ['1.16'], {
  subagent_type: 'says which sub-agent gets a task',
  'Available: ': 'lists the sub-agents',
  resolveBackend: "tells the framework's file tools from the app's own",
});
