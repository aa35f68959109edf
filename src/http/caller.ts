import { plainOffer } from '../script/resolve-call.ts';
import type { Offer, Reply } from '../script/types.ts';
import type { Sender, WireResponse } from '../session/replayer.ts';
import type { Scope } from '../session/scope.ts';
import { askingIn } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import type { StepRecorder } from '../session/step-recorder.ts';
import { UNNAMED } from '../trace/names.ts';
import { lastUserText } from '../trace/prompts.ts';
import type { Activation } from '../trace/types.ts';
import type { Format, Question } from './formats/format.ts';

/** Who makes a model request, and how the script answers them. */
export interface Caller extends Sender {
  offer: Offer;
  play(): Promise<Reply>;
  /** Present where no driver reads the response. */
  onResponse?(response: WireResponse): void;
}

/** A request in a format that we speak. */
export interface ParsedRequest {
  format: Format;
  question: Question;
}

export type RawRequestHandler = (scope: Scope, request: ParsedRequest | undefined) => Caller;

function rawRequestsIn(session: Session): { handler?: RawRequestHandler } {
  return session.slot('http-raw-requests', () => ({}));
}

/** Says who makes the requests that come from no framework's model, such as those of a raw client. */
export function handleRawRequests(session: Session, handler: RawRequestHandler): void {
  rawRequestsIn(session).handler = handler;
}

export function callerOf(scope: Scope, request: ParsedRequest | undefined): Caller {
  const asking = askingIn(scope);
  if (asking) return stepCaller(asking.step, asking.offer(request?.question.tools ?? []));
  return (rawRequestsIn(scope.session).handler ?? untracedCaller)(scope, request);
}

export function stepCaller(step: StepRecorder, offer: Offer): Caller {
  return { agent: step.activation.agent, step, offer, play: () => step.play(offer, true) };
}

/** For a request that stays out of the trace. It takes its turns from the script as `activation`. */
export function untracedCaller(
  { session, call }: Scope,
  request: ParsedRequest | undefined,
  activation: Pick<Activation, 'agent' | 'status'> = { agent: call?.agent ?? UNNAMED, status: 'answered' },
): Caller {
  const { messages = [], tools = [] } = request?.question ?? {};
  const { agent } = activation;
  const offer = plainOffer(tools);
  const input = lastUserText(messages);
  return { agent, offer, play: () => session.play({ agent, activation, input, messages, offer, isOverHttp: true }) };
}

export function failureIn({ status, dropped }: Pick<WireResponse, 'status' | 'dropped'>): string | undefined {
  if (status >= 400) return `The model answered with status ${status}`;
  return dropped || status === 0 ? 'The connection to the model broke' : undefined;
}
