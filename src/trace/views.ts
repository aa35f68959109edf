import { eventsOf, type ToolEvent } from './events.ts';
import { gapAt } from './gaps.ts';
import { promptOf } from './prompts.ts';
import { addTokens } from './tokens.ts';
import type { Approval, HandoffVia, Message, Tokens, ToolCallStatus, ToolChoice, Trace } from './types.ts';
import { defined, withHidden } from './values.ts';

/** One model call. */
export interface Step {
  agent: string;
  text: string;
  /** The names of the tools that the model asked for, transfer tools included. */
  requested: string[];
  /** Absent where the model reported none. */
  tokens?: Tokens;
  error?: Error;
  /** What the model was sent, instructions first. Tool calls and results are text. */
  readonly prompt?: Message[];
  /** The id of the model that the app chose, also under a script. Absent where the model shows none. */
  readonly model?: string;
  /** The names of the tools on offer, transfer tools included. */
  readonly tools?: string[];
  readonly toolChoice?: ToolChoice;
}

/** A step as a run gives it. `Step` leaves these fields out, for the steps that a test expects. */
export type RunStep = Step & Required<Pick<Step, 'prompt' | 'tools' | 'toolChoice'>>;

/** A tool call that a model or system made, whether or not it ran. */
export interface ToolCall {
  name: string;
  by: string;
  input?: unknown;
  output?: unknown;
  /** `unknown` where nothing showed how the call ended. `run.gaps` says why. */
  status: ToolCallStatus | 'unknown';
  error?: Error;
  /** Absent where no human was asked. */
  readonly approval?: Approval;
}

/** Control moved from one agent to another, which really started. */
export interface Handoff {
  from: string;
  to: string;
  via: HandoffVia;
}

/** One agent gave another a task, and control returned. */
export interface Delegation {
  from: string;
  to: string;
  input?: unknown;
  output?: unknown;
}

function shownTokens({ prompt, completion, total, cached = 0, cacheWrite = 0, reasoning = 0 }: Tokens): Tokens {
  return { prompt, completion, total, cached, cacheWrite, reasoning };
}

export function stepsOf(trace: Trace): RunStep[] {
  return eventsOf(trace).steps.map(({ agent, step }) => {
    const requested = step.requests.map((request) => (request.kind === 'call' ? request.name : request.tool));
    const shown = defined({
      agent,
      text: step.text,
      requested,
      tokens: step.tokens && shownTokens(step.tokens),
      error: step.errors.at(-1),
      model: step.model,
      tools: [...(step.tools ?? [])],
      toolChoice: step.toolChoice ?? 'auto',
    });
    return withHidden(shown, {
      // Every prompt repeats the history, so making them all at once would take quadratic time.
      get prompt(): Message[] {
        return promptOf(trace.prompts, step);
      },
    });
  });
}

export function toolCallOf(trace: Trace, { call, by }: ToolEvent): ToolCall {
  const { name, input, output, error, approval } = call;
  const status = call.status === 'ok' && gapAt(trace, call, 'outcomes') ? 'unknown' : call.status;
  return defined({ name, by, input, output, status, error, approval });
}

/** A plain system's own figure covers the whole run, so it replaces the sum of any steps that we also saw. */
export function tokensOf(trace: Trace): Tokens {
  const counts = [...eventsOf(trace).steps.map(({ step }) => step), ...(trace.otherCharges ?? [])].map(
    ({ tokens }) => tokens,
  );
  return shownTokens(
    trace.reported?.tokens ?? counts.reduce(addTokens, undefined) ?? { prompt: 0, completion: 0, total: 0 },
  );
}

/** Every agent that is in the team or in the trace. */
export function knownAgents(trace: Trace): Set<string> {
  const { agents } = eventsOf(trace);
  return new Set([
    ...trace.team.agents.flatMap(({ name, handoffs }) => [name, ...handoffs]),
    ...agents.map(({ activation }) => activation.agent),
  ]);
}

/** Every tool that is in the team or in the trace. */
export function knownTools(trace: Trace): Set<string> {
  const { tools } = eventsOf(trace);
  return new Set([...trace.team.agents.flatMap((agent) => agent.tools), ...tools.map(({ call }) => call.name)]);
}
