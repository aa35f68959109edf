import type { Offer, Reply } from '../script/types.ts';
import { branchFor } from '../session/parent.ts';
import type { Sender, WireResponse } from '../session/replayer.ts';
import { askingIn, type Scope } from '../session/scope.ts';
import type { StepRecorder } from '../session/step-recorder.ts';
import { UNNAMED } from '../trace/names.ts';
import { lastUserText } from '../trace/prompts.ts';
import { isObject, jsonIn } from '../trace/values.ts';
import { argumentsIn, type Format, type Question } from './formats/format.ts';

/** Who makes a model request. */
export interface Asker extends Sender {
  offer: Offer;
  play(): Promise<Reply>;
  /** Present where no driver reads the response. */
  hear?(response: WireResponse): void;
}

/** A driver's step, or a plain system's agent, or else an unnamed agent that this request is the one step of. */
export function askerOf(scope: Scope, known: { format: Format; question: Question } | undefined): Asker {
  const { session } = scope;
  const tools = known?.question.tools ?? [];
  const asking = askingIn(scope);
  if (asking) {
    const { step } = asking;
    const offer = asking.offer(tools);
    return { agent: step.activation.agent, step, offer, play: () => step.play(offer, true) };
  }

  const offer: Offer = { tools, handoffs: new Map(), delegates: new Map() };
  const messages = known?.question.messages ?? [];
  const input = lastUserText(messages);
  const reporter = scope.parent ? undefined : session.reporterIn?.(scope);
  if (reporter || !known) {
    // A plain system's trace is what it reports, so its model calls stay out of it.
    const activation = reporter ?? { agent: scope.call?.agent ?? UNNAMED, status: 'answered' };
    return {
      agent: activation.agent,
      offer,
      play: () => session.play({ agent: activation.agent, activation, input, messages, offer, isOverHttp: true }),
    };
  }
  const step = stepFor(scope, known.question);
  return {
    agent: step.activation.agent,
    step,
    offer,
    play: () => step.play(offer, true),
    hear: (response) => record(step, known, response),
  };
}

/** A client's retry sends the same prompt again, which is still one step. */
function stepFor(scope: Scope, { messages, tools }: Question): StepRecorder {
  const steps = scope.session.slot('http-steps', () => new Map<string, StepRecorder>());
  const key = JSON.stringify(messages);
  let step = steps.get(key);
  if (step?.span.status !== 'error' || step.branch.parent !== scope.parent) {
    const [branch, name] = branchFor(scope, undefined);
    branch.input = lastUserText(messages);
    scope.session.recorder.declare(name, tools);
    step = branch.step(name, undefined, messages);
    steps.set(key, step);
  }
  step.begin();
  return step;
}

function record(
  step: StepRecorder,
  { format, question }: { format: Format; question: Question },
  response: WireResponse,
): void {
  const failure = failureIn(response);
  if (failure) {
    step.fail(failure);
    return;
  }
  const payloads = response.events?.map(({ data }) => data) ?? [response.body ?? jsonIn(response.text ?? '')].flat();
  const { text, calls, tokens } = format.read(payloads.filter(isObject));
  const output = calls.find(({ name }) => name === question.forcedTool);
  step.respond({ text, tokens });
  for (const { id, name, json } of calls.filter((call) => call !== output)) {
    const { span } = step.call(id, name, argumentsIn(json || '{}'));
    Object.assign(span, { status: 'ok', unseen: true });
  }
  if (output || calls.length === 0) step.branch.answer(output ? argumentsIn(output.json) : text);
  else step.branch.end('answered');
}

export function failureIn({ status, dropped }: Pick<WireResponse, 'status' | 'dropped'>): string | undefined {
  if (status >= 400) return `The model answered with status ${status}`;
  return dropped || status === 0 ? 'The connection to the model broke' : undefined;
}
