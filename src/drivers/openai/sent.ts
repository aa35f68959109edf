import { sentBy } from '../../http/sent.ts';
import { noteNewResults } from '../../session/new-results.ts';
import { perSession } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { PROVIDER_HISTORY } from '../../trace/gap-causes.ts';
import { isInMessages, newResultsIn } from './items.ts';
import type { ModelRequest, ModelResponse } from './types.ts';

/** Settings that go beside the body of a request. They hold keys, and no model reads them. */
const TRANSPORT = /^extra_?(headers|query)$/i;

/** What this run has put in each conversation and stored response, by id. */
const keptIn = perSession('openai-kept-history', () => new Map<string, unknown[]>());

/** Records all that a step's model gets. With `conversationId` or `previousResponseId`, the provider adds the history. */
export function noteRequest(step: StepRecorder, request: ModelRequest): void {
  const { input } = request;
  const unread = typeof input === 'string' ? [] : input.filter((item) => !isInMessages(item));
  step.prompt.add([...keptFor(step, request), ...unread]);
  if (typeof input !== 'string') noteNewResults(step, () => newResultsIn(input));
  const { session } = step.branch;
  if (request.previousResponseId && !keptIn(session).has(request.previousResponseId))
    session.recorder.noteGap(PROVIDER_HISTORY, step.span);
  if (!request.prompt && !request.modelSettings?.providerData) return;
  const { extraBody, extra_body, ...given } = request.modelSettings?.providerData ?? {};
  const fields = Object.entries({ prompt: request.prompt, ...given, ...extraBody, ...extra_body });
  step.prompt.add(sentBy(step.branch.session, Object.fromEntries(fields.filter(([key]) => !TRANSPORT.test(key)))));
}

/** Remembers what the provider now holds, for the requests that refer to it. */
export function keepHistory(step: StepRecorder, request: ModelRequest, response: ModelResponse): void {
  const ids = [request.conversationId, response.responseId ?? response.id];
  if (!ids.some(Boolean)) return;
  const { input } = request;
  const sent = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  const history = [...keptFor(step, request), ...sent, ...response.output];
  for (const id of ids) if (id) keptIn(step.branch.session).set(id, history);
}

function keptFor(step: StepRecorder, { conversationId, previousResponseId }: ModelRequest): unknown[] {
  const id = conversationId ?? previousResponseId;
  return (id !== undefined && keptIn(step.branch.session).get(id)) || [];
}
