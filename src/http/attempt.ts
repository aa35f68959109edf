import type { ModelRequest, WireResponse } from '../session/replayer.ts';
import { perSession, type Session } from '../session/session.ts';
import type { StepRecorder } from '../session/step-recorder.ts';
import { lastUserText } from '../trace/prompts.ts';
import { type Caller, failureIn, type ParsedRequest } from './caller.ts';
import type { ReadReply } from './formats/format.ts';
import { parseReply } from './parse.ts';
import { PROVIDER_HOST } from './request.ts';
import { isStorePath, keepStored, keepTurn, previousIdOf, sentBy } from './sent.ts';

/** The attempts whose reply is still arriving, and those whose failure no driver may have recorded. */
const openIn = perSession('http-attempts', (session) => {
  const open = { unread: new Set<HttpAttempt>(), failed: new Map<StepRecorder, HttpAttempt>() };
  session.onSeal('read', () => {
    for (const attempt of open.unread) attempt.read();
    for (const attempt of open.failed.values()) attempt.settle(false);
  });
  return open;
});

/**
 * A loop may run a call, and send its next request, before the stream with that call has ended. That reply must be
 * recorded first, and whole. Gives a promise only where there is such a reply to wait for.
 */
export function finishRepliesBefore(session: Session, next: ParsedRequest): Promise<unknown> | undefined {
  const earlier = [...openIn(session).unread].filter((attempt) => attempt.leadsTo(next));
  return earlier.length > 0 ? Promise.all(earlier.map((attempt) => attempt.readToEnd?.())) : undefined;
}

/** One request to a provider. It adds to its step what the wire shows, since a framework may drop any of that. */
export class HttpAttempt {
  /** Set while a live reply is arriving. */
  readToEnd: (() => Promise<void>) | undefined;
  readonly #session: Session;
  readonly #caller: Caller;
  readonly #request: ModelRequest;
  readonly #parsed: ParsedRequest | undefined;
  readonly #step: StepRecorder | undefined;
  readonly #errorsBefore: number;
  #seen: (() => WireResponse) | undefined;
  #reply: ReadReply | undefined;
  /** The failure is in a reply whose status says that all is well. */
  #isFailureHidden = false;

  constructor(session: Session, caller: Caller, request: ModelRequest, parsed: ParsedRequest | undefined) {
    const { step } = caller;
    this.#session = session;
    this.#caller = caller;
    this.#request = request;
    this.#parsed = parsed;
    this.#step = step;
    if (step) openIn(session).failed.get(step)?.settle(true);
    this.#errorsBefore = step?.span.errors.length ?? 0;
    if (PROVIDER_HOST.test(request.url.host)) step?.noteProvider(request.url.origin + request.url.pathname);
    if (parsed) step?.noteRequest(sentBy(session, parsed.body), parsed.model);
  }

  /** Whether the body of a response can tell us anything. */
  get needsReply(): boolean {
    return this.#parsed?.format !== undefined || isStorePath(this.#request.url.pathname);
  }

  /** Reads a response that is whole. */
  receive(response: WireResponse): void {
    this.watch(() => response);
    this.read();
  }

  /** `seen` gives as much of the response as has arrived. A client need not read it to its end. */
  watch(seen: () => WireResponse): void {
    this.#seen = seen;
    openIn(this.#session).unread.add(this);
  }

  /** Whether a request seems to go on from this reply to code without a driver, as far as that has arrived. */
  leadsTo({ body, content }: ParsedRequest): boolean {
    const sent = this.#parsed;
    if (!sent || !this.#seen || !this.#caller.onReply) return false;
    const texts = content.messages.flatMap(({ role, content: text }) => (role === 'system' ? [] : text));
    const isKeptByProvider = previousIdOf(body) !== '' || body.conversation !== undefined;
    if (!isKeptByProvider && (texts.length < 2 || !texts.includes(lastUserText(sent.content.messages)))) return false;
    const { text, calls, kept } = parseReply(sent.format, this.#seen());
    const isAnswered = calls.some(({ id }) => id && content.results.some((result) => result.id === id));
    if (isKeptByProvider) return isAnswered || kept?.id === previousIdOf(body);
    return isAnswered || texts.some((other) => other === text || calls.some(({ name }) => other.includes(name)));
  }

  /** Reads the response, once. */
  read(): ReadReply | undefined {
    if (this.#reply || !this.#seen) return this.#reply;
    const response = this.#seen();
    const reply = parseReply(this.#parsed?.format, response);
    const step = this.#step;
    this.#reply = reply;
    this.#isFailureHidden = reply.failure !== undefined && !failureIn(response);
    const open = openIn(this.#session);
    open.unread.delete(this);
    if (step && reply.failure) open.failed.set(step, this);
    const { url, body } = this.#request;
    if (isStorePath(url.pathname)) keepStored(this.#session, url.pathname, body, response.body);
    keepTurn(this.#session, this.#parsed?.body ?? body, reply);
    for (const { id, json } of reply.calls) step?.noteArguments(id, json);
    this.#caller.onReply?.(reply);
    if (reply.tokens || !(reply.failure || reply.isUnread)) step?.noteWireTokens(reply.tokens);
    if (reply.model) step?.noteServedModel(reply.model);
    if (reply.cutOff) step?.noteCutOff(reply.cutOff);
    return reply;
  }

  /** Records a failure that the step's driver has not: the client retried inside the model, or overlooked it. */
  settle(isRetried: boolean): void {
    const step = this.#step;
    const failure = this.#reply?.failure;
    if (step) openIn(this.#session).failed.delete(step);
    if (!step || !failure || step.span.errors.length > this.#errorsBefore) return;
    if (isRetried) step.noteError(failure);
    else if (this.#isFailureHidden) step.failUnnoticed(failure);
  }
}
