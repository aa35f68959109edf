import type { AIMessageFields, ToolCall as ModelToolCall } from '@langchain/core/messages';
import { newId } from '../../../script/ids.ts';
import { schemasOf } from '../../../script/schemas.ts';
import type { AvailableCalls } from '../../../script/types.ts';
import { agentCallOf, nameFor } from '../../../session/agent-names.ts';
import { branchFor } from '../../../session/parent.ts';
import type { Scope } from '../../../session/scope.ts';
import { perSession, type Session } from '../../../session/session.ts';
import { StepRecorder } from '../../../session/step-recorder.ts';
import { UNNAMED } from '../../../trace/names.ts';
import { lastUserText } from '../../../trace/prompts.ts';
import { toolChoiceFrom } from '../../../trace/tool-choice.ts';
import type { Activation, Message } from '../../../trace/types.ts';
import { jsonIn } from '../../../trace/values.ts';
import { finishHosted } from '../../kit/hosted-calls.ts';
import { stepOrRetry } from '../../kit/retries.ts';
import type { Answer, AnswerCall } from '../../kit/scripted-answer.ts';
import { NodeActivation } from '../graph/node-activation.ts';
import { type NodeContext, nodeContextIn } from '../graph/node-context.ts';
import { type OpenCall, OpenCalls, type OutputCall } from '../tools/open-calls.ts';
import type { CallOptions, ChatMessage, ChatModel, Classes, Generation, ToolCall } from '../types.ts';
import { ObservedWiring } from '../wiring/observed.ts';
import { availableCalls, boundTools, hasBody, hostedTools, modelIdOf, offeredTools } from './available-calls.ts';
import { alsoSent, promptOf, textOf, tokensOf } from './messages.ts';
import { outputToolFor, outputTools, wantsOutput } from './output-tools.ts';
import { cutOffIn, recordHosted } from './reply.ts';
import { requestOf } from './request.ts';

/** The form of the call ids that Gemini's client makes up. */
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** The calls of models that run outside any graph. */
export const callsOutsideGraphs = perSession('langchain-calls-outside-graphs', () => new OpenCalls());

export type MessageFields = Pick<AIMessageFields, 'usage_metadata'> & { content: string; tool_calls: ModelToolCall[] };

/** One call of a chat model, as a step of the agent whose node makes it. */
export class ModelCall {
  readonly step: StepRecorder;
  readonly available: AvailableCalls;
  readonly #nodeContext: NodeContext | undefined;
  readonly #agent: NodeActivation;
  readonly #openCalls: OpenCalls;
  readonly #messages: ChatMessage[];
  readonly #wantsOutput: boolean;
  readonly #model: ChatModel;
  readonly #options: CallOptions;
  #outputTools: string[];
  /** The calls in the script's reply. */
  #scripted: AnswerCall[] = [];

  constructor(scope: Scope, model: ChatModel, messages: ChatMessage[], options: CallOptions, classes: Classes) {
    const marksOutput = model.withStructuredOutput !== classes.BaseChatModel.prototype.withStructuredOutput;
    const nodeContext = nodeContextIn(scope);
    const tools = offeredTools(model, options, nodeContext);
    const hosted = hostedTools(model, options, nodeContext);
    this.#nodeContext = nodeContext;
    this.#model = model;
    this.#options = options;
    this.#openCalls = nodeContext?.openCalls ?? callsOutsideGraphs(scope.session);
    const bodiless = tools.filter((name) => !this.#hasBody(name) && !hosted.includes(name));
    const outputs = outputTools(tools, bodiless, options, nodeContext, marksOutput);
    this.#outputTools = outputs;
    this.#wantsOutput = wantsOutput(options);
    this.available = {
      ...availableCalls(tools, nodeContext),
      hosted,
      forbidsCalls: toolChoiceFrom(options.tool_choice) === 'none',
      outputTool: outputs[0],
      outputToolFor: outputs.length > 1 ? (json) => outputToolFor(json, outputs, schemasOf(this.available)) : undefined,
      request: () => requestOf(model, options, nodeContext, classes),
    };
    this.#messages = messages;
    this.#openCalls.settle(messages, nodeContext?.isDeclined);
    const agent = nodeContext?.agent();
    const prompt = promptOf(messages);
    const name = (): string | undefined => nameFor(scope.session, () => agentCallOf(prompt, tools, modelIdOf(model)));
    if (agent?.name === UNNAMED && !agent.hasStarted) agent.name = name() ?? UNNAMED;
    this.step = stepFor(scope, agent, prompt, name);
    this.#agent = agent ?? new NodeActivation(this.step.branch, this.step.activation.agent);
    this.step.prompt.add(alsoSent(messages, model.invocationParams?.(options)));
    this.step.noteSettings(modelIdOf(model), tools, options.tool_choice);
    this.step.noteProvider(model._llmType?.());
    this.#declare(scope.session, boundTools(model, options));
  }

  /** The base class's `withStructuredOutput` reads only a chunk, even from `invoke`. */
  get needsChunk(): boolean {
    return this.#outputTools.length > 0 && !this.#wantsOutput && !this.#nodeContext?.bindsTools;
  }

  /** The script's reply, as the fields of an `AIMessage`. */
  fieldsOf({ parts, tokens, isOutput }: Answer): MessageFields {
    const usage = tokens && {
      usage_metadata: { input_tokens: tokens.prompt, output_tokens: tokens.completion, total_tokens: tokens.total },
    };
    const content = parts.filter((part) => typeof part === 'string').join('');
    // `withStructuredOutput` of a model that has none of its own binds one tool, under any name.
    if (isOutput && this.available.tools.length === 1 && !this.#nodeContext?.tools.length)
      this.#outputTools = this.available.tools;
    const outputTool = this.available.outputTool ?? this.#outputTools[0];
    const calls = parts.filter((part) => typeof part !== 'string');
    this.#scripted = calls;
    if (isOutput && outputTool) {
      const id = `output_${newId()}`;
      return {
        content: '',
        tool_calls: [{ type: 'tool_call', id, name: outputTool, args: JSON.parse(content) }],
        ...usage,
      };
    }
    return {
      content,
      tool_calls: calls.flatMap(({ id, name, input, result }) =>
        result ? [] : { type: 'tool_call', id, name, args: input as object },
      ),
      ...usage,
    };
  }

  /** Notes what a reply, or a chunk of it, says of how it ended. */
  noteEnding(generation: Generation): void {
    const cutOff = cutOffIn(generation);
    if (cutOff) this.step.noteCutOff(cutOff);
  }

  respond(generation: Generation = { text: '', message: { content: '' } }): void {
    const { step } = this;
    const { message } = generation;
    const text = textOf(message);
    const outputs = message.tool_calls?.filter(({ name }) => this.#outputTools.includes(name)) ?? [];
    const calls = (message.tool_calls ?? []).filter((call) => !outputs.includes(call));
    const [output] = outputs;
    step.respond({ text, tokens: tokensOf(message) });
    if (output) step.noteOutput(output.args);
    for (const { id, name, input, result } of this.#scripted)
      if (result) finishHosted(step.call(id, name, input), result);
    recordHosted(step, generation, this.available.hosted ?? []);
    for (const call of calls) this.#openCalls.open.add(this.#request(call));
    for (const call of outputs) this.#openCalls.outputs.add(this.#output(call));
    // In a stream, the input of a provider's tool is left over as a call with no name.
    for (const { id = '', name = '', args } of message.invalid_tool_calls ?? [])
      if (name || id) step.call(id, name, args).reject('invalid input', 'Its arguments are not JSON');

    // A hook of an agent's middleware may call a model too. What counts there is what it writes to the state.
    if (this.#nodeContext?.isHook) return;
    // Of overlapping calls, the one that started last speaks for the node, whichever finishes last.
    if (!step.isLatest) return;
    if (output) this.#agent.setAnswer(output.args, true);
    else if (this.#wantsOutput) this.#agent.setAnswer(jsonIn(text) ?? text, true);
    else this.#agent.setAnswer(calls.length === 0 ? text : undefined);
    if (!this.#nodeContext) this.#agent.finish();
  }

  #hasBody(name: string): boolean {
    return hasBody(name, this.#model, this.#options) || !!this.#nodeContext?.tools.some((tool) => tool.name === name);
  }

  #request({ id = '', name, args }: ToolCall): OpenCall {
    const { step } = this;
    const isOffered = this.available.tools.includes(name);
    const call = step.call(id, name, args);
    if (UUID.test(id)) step.branch.session.replayer?.noteMadeUpId(id);
    return {
      call,
      step,
      agent: this.#agent,
      isOffered,
      hasBody: this.#hasBody(name),
      isInGraph: this.#nodeContext !== undefined,
      stale: this.#resultsFor(id),
    };
  }

  #output(call: ToolCall): OutputCall {
    const { step } = this;
    const agent = this.#agent;
    return {
      call,
      step,
      stale: this.#resultsFor(call.id),
      asCall: () => {
        agent.setAnswer(undefined);
        step.noteOutput(undefined);
        if (!this.#nodeContext) step.branch.reopen();
        if (!this.#nodeContext) agent.finish();
        return this.#request(call);
      },
      // An agent that accepts an output has withdrawn its call by now.
      onResult: (result) => {
        if (!this.#nodeContext?.bindsTools) return;
        step.noteError(`Its output was refused: ${textOf(result)}`);
        agent.setAnswer(undefined);
      },
    };
  }

  #resultsFor(id: string | undefined): ChatMessage[] {
    return this.#messages.filter((earlier) => earlier.tool_call_id === id);
  }

  #declare(session: Session, seen: string[]): void {
    const { agent } = this.step.activation;
    const transfers = [...this.available.handoffs.values()].map(({ name }) => name);
    const tools = this.available.tools.filter((name) => !this.#outputTools.includes(name));
    const bound = tools.filter((name) => seen.includes(name) && !/^extract-\d+$/.test(name));
    const isNoTransfer = (name: string): boolean => !transfers.includes(name);
    session.recorder.assume(agent, tools.filter(isNoTransfer));
    session.recorder.declare(agent, bound.filter(isNoTransfer));
    if (this.#nodeContext && !this.#nodeContext.bindsTools)
      ObservedWiring.in(session).bind(this.#nodeContext.node, bound);
  }
}

/** Outside a graph each call is an agent of its own, unless it is a retry or a fallback of one that failed. */
function stepFor(
  scope: Scope,
  agent: NodeActivation | undefined,
  prompt: Message[],
  name: () => string | undefined,
): StepRecorder {
  const begin = (node: NodeActivation): Activation => {
    node.branch.setInput(lastUserText(prompt) || node.branch.input);
    return node.activate();
  };
  return stepOrRetry(scope.session, agent ? begin(agent) : scope.parent, prompt, () => {
    const node = agent ?? new NodeActivation(...branchFor(scope, name()));
    return StepRecorder.start(node.branch, begin(node).agent, undefined, prompt);
  });
}
