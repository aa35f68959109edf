import { AIMessage } from '@langchain/core/messages';
import { MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { run } from 'agent-matchers';
import { ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';
import { plainRun, soloRun } from '../support/runs.ts';
import { unreachableModel } from '../support/teams.ts';

/** What a message says between its header and the outline of the run. */
export const why = ({ text }) => text.slice(text.indexOf('\n\n') + 2).replace(/\n\nRun \w.*(\n {2}.*)*$/, '');

/** The lines of the outline that a message points at. */
export const marked = ({ text }) => Array.from(text.matchAll(/^ {2}> +(.*)$/gm), ([, line]) => line);

export const gist = (message) => [why(message), ...marked(message)];

export const upTo = (count) => Array.from({ length: count }, (_, index) => index);

export const failing = (message) => () => Promise.reject(new Error(message));

/** A plain system in which these agents start and end, one after another. `{ agent, tool }` also uses a tool. */
export const relayRun = (...turns) =>
  plainRun((on) => {
    for (const turn of turns) {
      const { agent = turn, tool, input } = turn;
      on.onAgentStart(agent);
      if (tool) on.onToolUse(agent, tool, input);
      on.onAgentEnd(agent, 'Done.');
    }
  });

/** A run that is aborted while its tool `wait` works. */
export function abortedRun() {
  const controller = new AbortController();
  const wait = () => new Promise(() => controller.abort(new Error('Enough')));
  return soloRun([{ tool: 'wait' }], { wait }, { signal: controller.signal, throwOnError: false });
}

/** A run that stops because `refund` awaits approval. */
export function pendingRun() {
  const refund = tool({ inputSchema: z.object({}), execute: () => 'paid', needsApproval: true });
  const clerk = new ToolLoopAgent({ id: 'clerk', model: unreachableModel(), tools: { refund } });
  return run(clerk, 'Go', { script: { clerk: [{ tool: 'refund' }] } });
}

export const saying = (text) => () => ({ messages: [new AIMessage(text)] });

/** A LangGraph graph that starts at its first node. An edge's target may be a function. */
export function graphOf(nodes, edges) {
  const graph = new StateGraph(MessagesAnnotation);
  for (const [name, node] of Object.entries(nodes)) graph.addNode(name, node);
  graph.addEdge('__start__', Object.keys(nodes)[0]);
  for (const [from, to] of edges)
    typeof to === 'function' ? graph.addConditionalEdges(from, to) : graph.addEdge(from, to);
  return graph.compile();
}
