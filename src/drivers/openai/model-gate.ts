import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import { spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import type { ModelAdapter } from '../kit/model-call.ts';
import { callModel, streamModel } from '../kit/model-call.ts';
import type { Answer, AnswerPart } from '../kit/scripted-answer.ts';
import { Invocation } from './invocation.ts';
import { OPENAI_AGENTS } from './needs.ts';
import type { Item, ModelRequest, ModelResponse, StreamEvent } from './types.ts';

type Real = ModelAdapter<never, never>['real'];

/** Gates a model object. A model's name is left to `gateProvider`. */
export function gateModel(model: unknown): void {
  if (!isObject(model)) return;
  if (!('getStreamedResponse' in model)) OPENAI_AGENTS.require(model, 'getResponse');
  for (const [method, answer] of Object.entries({ getResponse: respond, getStreamedResponse: stream })) {
    const isGated = intercept(model, method, (proceed, args) => {
      const invocation = Invocation.current();
      const real: Real = (withRun) => proceed({ ...args[0], signal: withRun(args[0].signal) }) as never;
      return invocation ? answer(invocation, args[0], real) : proceed(...args);
    });
    if (!isGated && method in model)
      scopes
        .getStore()
        ?.session.refuse("An agent's model is frozen, so it can be neither traced nor scripted. Leave it unfrozen.");
  }
}

/** Under a script the provider is not asked, since it would want a key. */
export function gateProvider(provider: object): void {
  OPENAI_AGENTS.require(provider, 'getModel');
  intercept(provider, 'getModel', (proceed, args) => {
    const session = Invocation.current()?.scope.session;
    if (!session) return proceed(...args);
    const found = session.answersInProcess ? { getResponse() {}, getStreamedResponse() {} } : proceed(...args);
    return Promise.resolve(found).then((model) => {
      gateModel(model);
      return model;
    });
  });
}

async function respond(invocation: Invocation, request: ModelRequest, real: Real): Promise<ModelResponse> {
  const turn = invocation.turnFor(request);
  return callModel(turn, { scripted: scriptedResponse, real, record: (response) => turn.respond(response) });
}

async function* stream(invocation: Invocation, request: ModelRequest, real: Real): AsyncGenerator<StreamEvent> {
  const turn = invocation.turnFor(request);
  const record = ({ type, response }: StreamEvent): unknown =>
    type === 'response_done' && response && turn.respond(response);
  yield* streamModel(turn, { scripted: scriptedEvents, real, record });
}

async function* scriptedEvents(answer: Answer): AsyncGenerator<StreamEvent> {
  const response = scriptedResponse(answer);
  yield { type: 'response_started' };
  for (const { role, content } of response.output)
    if (role) yield { type: 'output_text_delta', delta: spokenText(content) };
  yield { type: 'response_done', response };
}

function scriptedResponse({ parts, tokens }: Answer): ModelResponse {
  const usage = {
    requests: 1,
    inputTokens: tokens?.prompt ?? 0,
    outputTokens: tokens?.completion ?? 0,
    totalTokens: tokens?.total ?? 0,
    inputTokensDetails: [],
    outputTokensDetails: [],
  };
  // Without any item, the framework would ask again.
  return { id: 'scripted', output: (parts.length === 0 ? [''] : parts).map(scriptedItem), usage };
}

function scriptedItem(part: AnswerPart): Item {
  if (typeof part === 'string')
    return { type: 'message', role: 'assistant', status: 'completed', content: [{ type: 'output_text', text: part }] };
  const { id, name, input, result } = part;
  const call = { name, arguments: JSON.stringify(input) };
  if (!result) return { type: 'function_call', callId: id, status: 'completed', ...call };
  return {
    type: 'hosted_tool_call',
    id,
    status: result.isError ? 'failed' : 'completed',
    output: asText(result.output),
    ...call,
  };
}
