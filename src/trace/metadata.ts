import { callsOf, type DelegationEvent, eventsOf, type HandoffEvent, hasRun } from './events.ts';
import { asText } from './print.ts';
import type { Activation, AgentMessage, AgentTrace, Trace } from './types.ts';
import { defined } from './values.ts';

/** A run in the terms of ArtemisKit's DeepAgents adapter. */
export interface RunMetadata {
  name?: string;
  /** In the order in which they first ran. */
  agentsInvolved: string[];
  /** Activations. */
  totalAgentCalls: number;
  totalMessages: number;
  /** Calls that ran. */
  totalToolCalls: number;
  toolsUsed: string[];
  traces?: AgentTrace[];
  messages?: AgentMessage[];
  executionTimeMs?: number;
}

export function metadataOf(trace: Trace): RunMetadata {
  const { agents, tools } = eventsOf(trace);
  const used = tools.filter(({ call }) => hasRun(call));
  const messages = messagesOf(trace);
  const logged = trace.reported?.traces ?? [];
  const loggedAgents = new Set(logged.map(({ agent }) => agent));
  const unlogged = agents.filter(({ activation }) => !loggedAgents.has(activation.agent));
  return defined({
    name: trace.name,
    agentsInvolved: [...new Set(agents.map(({ activation }) => activation.agent))],
    totalAgentCalls: agents.length,
    totalMessages: messages.length,
    totalToolCalls: used.length,
    toolsUsed: [...new Set(used.map(({ call }) => call.name))],
    traces: [...logged, ...unlogged.map(({ activation }) => logEntry(activation, trace))],
    messages,
    executionTimeMs: trace.reported?.executionTimeMs ?? trace.latencyMs,
  });
}

function logEntry(activation: Activation, trace: Trace): AgentTrace {
  return defined({
    agent: activation.agent,
    action: activation.status,
    input: activation.input,
    output: activation.answer,
    toolsUsed: callsOf(activation).flatMap((call) => (hasRun(call) ? call.name : [])),
    timestamp: Math.round(trace.startedAt + activation.startMs),
    durationMs: activation.endMs - activation.startMs,
  });
}

/** Handoffs, delegation requests and replies, and reported messages. A reported one replaces the one it describes. */
export function messagesOf(trace: Trace): AgentMessage[] {
  const reported = trace.reported?.messages ?? [];
  const inferred = eventsOf(trace).all.flatMap((event) => {
    if (event.kind === 'handoff') return handoffMessage(event);
    return event.kind === 'delegate' ? delegationMessages(event) : [];
  });
  for (const { from, to } of reported) {
    const index = inferred.findIndex((message) => message.from === from && message.to === to);
    if (index >= 0) inferred.splice(index, 1);
  }
  return [...reported, ...inferred];
}

/** A transfer tool takes no input, so a model's handoff carries only what the model said beside it. */
function handoffMessage({ from, to, via, source, target }: HandoffEvent): AgentMessage {
  const said = source.work.findLast((item) => item.kind === 'step')?.text;
  return { from, to, content: asText(via === 'code' ? (target.input ?? source.answer) : said), type: 'handoff' };
}

function delegationMessages({ from, to, first, last }: DelegationEvent): AgentMessage[] {
  const request: AgentMessage = { from, to, content: asText(first.input), type: 'delegation' };
  if (last.answer === undefined) return [request];
  return [request, { from: last.agent, to: from, content: asText(last.answer), type: 'response' }];
}
