import { errorFor } from '../../script/failure.ts';
import { iterateIn, scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import { asText } from '../../trace/print.ts';
import type { Tokens } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';
import { type AnswerPart, checkHostedStubs, scriptedAnswer } from '../kit/scripted-answer.ts';
import { Invocation } from './invocation.ts';
import { textOf } from './items.ts';
import { OPENAI_AGENTS } from './needs.ts';
import type { Turn } from './turn.ts';
import type { Item, ModelRequest, ModelResponse, StreamEvent } from './types.ts';

type Real<Result> = (request: ModelRequest) => Result;

/** Gates a model object. A model's name is left to `gateProvider`. */
export function gateModel(model: unknown): void {
  if (!isObject(model)) return;
  if (!('getStreamedResponse' in model)) OPENAI_AGENTS.require(model, 'getResponse');
  for (const [method, answer] of Object.entries({ getResponse: respond, getStreamedResponse: stream })) {
    const isGated = intercept(model, method, (proceed, args) => {
      const invocation = Invocation.current();
      return invocation ? answer(invocation, args[0], proceed as Real<never>) : proceed(...args);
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

function begin(invocation: Invocation, request: ModelRequest): [Turn, ModelRequest] {
  const { session } = invocation.scope;
  const turn = invocation.turnFor(request);
  turn.step.begin();
  checkHostedStubs(session, turn.offer.hosted);
  return [turn, { ...request, signal: session.signals.with(request.signal) }];
}

async function respond(
  invocation: Invocation,
  given: ModelRequest,
  real: Real<Promise<ModelResponse>>,
): Promise<ModelResponse> {
  const [turn, request] = begin(invocation, given);
  const { response, tokens } = await (invocation.scope.session.answersInProcess
    ? scripted(turn)
    : turn.step.ask(
        () => turn.offer,
        async () => withTokens(await real(request)),
      )
  ).catch((error: unknown) => {
    turn.step.fail(error);
    throw error;
  });
  turn.respond(response.output, tokens);
  return response;
}

async function* stream(
  invocation: Invocation,
  given: ModelRequest,
  real: Real<AsyncIterable<StreamEvent>>,
): AsyncGenerator<StreamEvent> {
  if (invocation.scope.session.answersInProcess) {
    const response = await respond(invocation, given, real as never);
    yield { type: 'response_started' };
    for (const item of response.output) if (item.role) yield { type: 'output_text_delta', delta: textOf(item) };
    yield { type: 'response_done', response };
    return;
  }
  const [turn, request] = begin(invocation, given);
  const scope = turn.step.askingScope(() => turn.offer);
  try {
    for await (const event of iterateIn(scope, scopes.run(scope, real, request))) {
      if (event.type === 'response_done' && event.response)
        turn.respond(event.response.output, withTokens(event.response).tokens);
      yield event;
    }
  } catch (error) {
    turn.step.fail(error);
    throw error;
  }
}

/** The framework's models give zeros where the provider reported nothing. */
function withTokens(response: ModelResponse): { response: ModelResponse; tokens?: Tokens } {
  const { inputTokens: prompt = 0, outputTokens: completion = 0 } = response.usage ?? {};
  return prompt + completion > 0
    ? { response, tokens: { prompt, completion, total: prompt + completion } }
    : { response };
}

async function scripted({ step, offer }: Turn): Promise<{ response: ModelResponse; tokens?: Tokens }> {
  const { parts, tokens, error } = await scriptedAnswer(step, offer);
  if (error !== undefined) throw errorFor(error);
  const usage = {
    requests: 1,
    inputTokens: tokens?.prompt ?? 0,
    outputTokens: tokens?.completion ?? 0,
    totalTokens: tokens?.total ?? 0,
    inputTokensDetails: [],
    outputTokensDetails: [],
  };
  // Without any item, the framework would ask again.
  const output = (parts.length === 0 ? [''] : parts).map(scriptedItem);
  return { response: { id: 'scripted', output, usage } as ModelResponse, tokens };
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
