import { capture, captureFailure } from '../../trace/capture.ts';
import { REPORTED_AGENT, REPORTED_CALL, UNTIMED_AGENT } from '../../trace/gap-causes.ts';
import { asText } from '../../trace/print.ts';
import type { Activation, ActivationStatus, AgentMessage, CallSpan, Span } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';
import { OPEN } from '../clock.ts';
import { type Scope, scopes } from '../scope.ts';
import type { Session } from '../session.ts';

export interface SentMessage {
  message: AgentMessage;
  /** Absent for a message that only the result lists. */
  tick?: number;
}

const MESSAGE_TYPES: unknown[] = ['request', 'response', 'broadcast', 'delegation'];

export function messageFrom(from: string, to: string, sent: unknown): AgentMessage {
  const envelope = isObject(sent) && 'content' in sent ? sent : { content: sent };
  const message: AgentMessage = { from, to, content: asText(envelope.content) };
  if (MESSAGE_TYPES.includes(envelope.type)) message.type = envelope.type as AgentMessage['type'];
  if (typeof envelope.timestamp === 'number') message.timestamp = envelope.timestamp;
  return message;
}

export function reportedActivation(session: Session, agent: string, span: Span, status: ActivationStatus): Activation {
  session.count('activations');
  const activation = Object.assign(session.recorder.activation(agent, span), { status, reported: true } as const);
  for (const cause of [REPORTED_AGENT, UNTIMED_AGENT]) session.recorder.noteGap(cause, activation);
  return activation;
}

export function reportedCall(session: Session, agent: string, name: string, span: Span, input?: unknown): CallSpan {
  session.count('tool calls');
  session.recorder.declare(agent, [name]);
  const call: CallSpan = { kind: 'call', name, status: 'ok', branches: [], ...span };
  if (input !== undefined) call.input = capture(input);
  session.recorder.noteGap(REPORTED_CALL, call);
  return call;
}

/** What a plain system tells us while it runs, through callbacks or stream events. */
export class Reports {
  readonly activations: Activation[] = [];
  readonly messages: SentMessage[] = [];
  readonly errors: { agent?: string; error: Error; activation?: Activation; at: Span }[] = [];
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  /** The agent on whose behalf code in this scope works, if one has been reported as started. */
  atWorkIn({ frame }: Scope): Activation | undefined {
    const open = this.activations.filter(({ end }) => end === OPEN);
    return open.find((activation) => activation === frame) ?? open.at(-1);
  }

  start(agent: string, input: unknown): void {
    const session = this.#session;
    // A loop of instant agents never yields to the timer.
    session.checkpoint();
    const activation = reportedActivation(session, agent, session.recorder.clock.open(), 'unfinished');
    session.recorder.closeGaps('time', activation);
    if (input !== undefined) activation.input = capture(input);
    this.activations.push(activation);
    // Callbacks name only the agent. The async context tells overlapping activations of one agent apart.
    const scope = scopes.getStore();
    if (scope?.session === session) scopes.enterWith({ ...scope, frame: activation });
  }

  #current(agent: string): Activation | undefined {
    const open = this.activations.filter(
      (other) => other.agent === agent && (other.end === OPEN || other.status === 'unknown'),
    );
    const here = scopes.getStore()?.frame;
    const healthy = open.find((other) => !this.errors.some(({ activation }) => activation === other));
    return open.find((other) => other === here) ?? healthy ?? open[0];
  }

  #implied(agent: string): Activation {
    const activation = reportedActivation(this.#session, agent, this.#session.recorder.clock.point(), 'unknown');
    this.activations.push(activation);
    return activation;
  }

  end(agent: string, output: unknown): void {
    const activation = this.#current(agent) ?? this.#implied(agent);
    activation.status = 'answered';
    if (output !== undefined) activation.answer = capture(output);
    this.#session.recorder.clock.close(activation);
  }

  use(agent: string, tool: string, input: unknown): void {
    const { clock } = this.#session.recorder;
    const activation =
      this.#current(agent) ?? this.activations.findLast((other) => other.agent === agent) ?? this.#implied(agent);
    activation.work.push(reportedCall(this.#session, agent, tool, clock.point(), input));
    if (activation.status === 'unknown') clock.close(activation);
  }

  send(from: string, to: string, sent: unknown): void {
    this.#session.count('reported messages and errors');
    this.messages.push({ message: messageFrom(from, to, sent), tick: this.#session.recorder.clock.point().start });
  }

  fail(agent: string | undefined, error: unknown): void {
    this.#session.count('reported messages and errors');
    const at = this.#session.recorder.clock.point();
    const activation = agent === undefined ? undefined : this.#current(agent);
    this.errors.push({ agent, error: captureFailure(error), activation, at });
  }
}
